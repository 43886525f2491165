"""A task runner for accelerator CI."""

__version__ = "0.1.0"
