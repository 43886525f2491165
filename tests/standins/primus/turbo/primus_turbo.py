"""Stands in for Primus-Turbo."""
