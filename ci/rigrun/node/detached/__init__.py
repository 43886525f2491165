"""Runs a detached run's jobs in order, on the cluster. It judges nothing: `invoke attach` does, from its log."""
