"""Which files of $JOB_DIR count as an attempt's results."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path

from rigrun.node.status import CLOCK_SKEW, Status


def matching(files: Path, pattern: str) -> list[Path]:
    return [file for file in files.glob(pattern) if file.is_file() and _is_inside(file, files)]


def why_unmatched(files: Path, pattern: str) -> str | None:
    """A link out of $JOB_DIR may lead to what an earlier run left, or to nothing here. It is never passed over."""
    parts = Path(pattern).parts
    for depth, part in enumerate(parts):
        for path in files.glob(str(Path(*parts[:depth], "*"))) if part != "**" else ():
            is_link = fnmatchcase(path.name, part) and path.is_symlink()
            is_on_the_way = is_link and (depth == len(parts) - 1 or not path.is_file())
            if is_on_the_way and not (path.exists() and _is_inside(path, files)):
                return f"'{pattern}' meets {path.name!a}, a link out of $JOB_DIR. Copy what it leads to instead"
    return None if matching(files, pattern) else f"no file under $JOB_DIR matches '{pattern}'"


def _is_inside(path: Path, files: Path) -> bool:
    return files.parent.resolve() / files.name in path.resolve().parents


def is_older(file: Path, status: Status) -> bool:
    """Than the attempt."""
    return file.stat().st_mtime < (status.started or 0) - CLOCK_SKEW
