"""InferenceX's sweep, by the generator, workflows, launchers and result scripts of the tree under test."""
