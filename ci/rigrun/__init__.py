"""A task runner for accelerator CI."""
