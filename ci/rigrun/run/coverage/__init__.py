"""Applies `rigrun.coverage` to runs: as each closes, and through `invoke coverage`."""
