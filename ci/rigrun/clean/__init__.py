"""`invoke clean`: lists what rigrun keeps under a root, chooses what may go, and removes that."""
