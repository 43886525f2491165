"""Tells a change in a metric from noise, for `--against` and `invoke bisect`."""
