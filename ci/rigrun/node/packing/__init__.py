"""Runs many attempts in a few allocations. A worker in each takes them from a queue on the shared disk."""
