"""Files, folders and globs become loose JUnit files and reports' folders, each named once."""

# With 10,000 small files, pathlib would take as long as the parsing.
# ruff: noqa: PTH110, PTH111, PTH112, PTH207

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from rigrun.errors import UserError
from rigrun.judge.junit.write import xml_text
from rigrun.results import JOURNAL

from .model import FileProblem
from .outputs import JUNIT_START, OUTPUTS


class Inputs(Struct, frozen=True):
    files: list[Path]
    folders: list[Path]  # of runs, finished or not, and of earlier merges
    unmatched: list[FileProblem]


def find_inputs(patterns: Sequence[str], out: Path) -> Inputs:
    out = out.resolve()
    if (out / JOURNAL).exists():
        raise UserError(f"--out {out} is a run's folder, whose own report would be lost. Choose another folder.")
    files: set[str] = set()
    folders: set[Path] = set()
    unmatched = []
    owners = cache(_owner_of_all_in)
    for pattern in sorted(set(patterns)):
        matched = False
        for file in _expand(pattern):
            parent, name = os.path.split(file)
            owner = owners(parent) or (Path(parent) if name in OUTPUTS and _is_report(Path(parent)) else None)
            if owner is None:
                files.add(file)
            elif owner != out:  # which holds the report of last time
                folders.add(owner)
            matched |= owner != out
        if not matched:
            unmatched.append(FileProblem(xml_text(pattern), "matches no JUnit file and no run's folder"))
    named = [Path(pattern).resolve() for pattern in patterns]
    if str(out / "junit.xml") in files or out / "junit.xml" in named:
        raise UserError(f"{out / 'junit.xml'} is an input, and the report would replace it. Choose another --out.")
    if not _has_merged_junit(out) and (taken := [name for name in OUTPUTS if (out / name).exists()]):
        raise UserError(f"{out / taken[0]} is not rigrun's, and the report would replace it. Choose another --out.")
    return Inputs([Path(file) for file in sorted(files)], sorted(folders), unmatched)


def _expand(pattern: str) -> Iterator[str]:
    """Real paths, as strings: there may be a great many."""
    walked: set[str] = set()
    for path in map(os.path.realpath, matches(pattern)):
        yield from _walk(path, walked) if os.path.isdir(path) else [path]


def _walk(folder: str, walked: set[str]) -> Iterator[str]:
    if folder in walked:  # links can form a loop
        return
    walked.add(folder)
    try:
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError:
        yield folder  # to be listed as unreadable
        return
    if JOURNAL in entries:
        yield entries[JOURNAL].path
        return
    for name, entry in entries.items():
        path = os.path.realpath(entry) if entry.is_symlink() else entry.path
        if entry.is_dir():
            yield from _walk(path, walked)
        elif name.lower().endswith(".xml"):
            yield path


def _owner_of_all_in(directory: str) -> Path | None:
    """The run whose files these are. A published run may have lost its journal, but not its report."""
    folder = Path(directory)
    if os.path.exists(folder / JOURNAL):
        return folder
    above_jobs = (inner.parent for inner in (folder, *folder.parents) if inner.name == "jobs")
    return next((run for run in above_jobs if os.path.exists(run / JOURNAL) or _is_report(run)), None)


def _is_report(folder: Path) -> bool:
    """Other tools also write a report.json beside a junit.xml."""
    return _has_merged_junit(folder) and (folder / "report.json").exists()


def _has_merged_junit(folder: Path) -> bool:
    with suppress(OSError), (folder / "junit.xml").open("rb") as file:
        return file.read(len(JUNIT_START)) == JUNIT_START
    return False


def matches(pattern: str) -> list[str]:
    """A name that exists is taken as it is, since jobs' folders have brackets in theirs."""
    pattern = os.path.expanduser(pattern)
    return [pattern] if os.path.lexists(pattern) else glob.glob(pattern, recursive=True, include_hidden=True)
