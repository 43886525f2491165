"""Reads what an attempt left, as far as the standard library can: for the judge, and for a detached run's driver."""
