"""Shows and moves what suites are pinned to: their sources' commits, and their locked requirements."""
