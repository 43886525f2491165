"""`--detach` hands a run over to its clusters. `invoke attach` judges what they did, as if it had watched."""
