"""Which files of $JOB_DIR count as an attempt's results."""

from __future__ import annotations

from pathlib import Path

from rigrun.node.status import Status

_CLOCK_SKEW = 120  # seconds by which a file server's clock may lag a node's


def matching(files: Path, pattern: str) -> list[Path]:
    """A link out of $JOB_DIR may lead to a report that an earlier run left."""
    inside = files.parent.resolve() / files.name
    return [file for file in files.glob(pattern) if file.is_file() and inside in file.resolve().parents]


def is_older(file: Path, status: Status) -> bool:
    """Than the attempt."""
    return file.stat().st_mtime < (status.started or 0) - _CLOCK_SKEW
