"""Hosts: where commands run, and what is found there."""
