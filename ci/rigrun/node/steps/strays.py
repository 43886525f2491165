"""A stray is a file of a `from` copy that may still lead to the tree it was made in, which only an edit makes wrong."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator

from rigrun.node import relocation, seals
from rigrun.node.archives import MAGICS
from rigrun.node.attempt import Attempt
from rigrun.node.places import place_of
from rigrun.node.reasons import Reason
from rigrun.node.status import CLOCK_SKEW

_LONG_AGO = 10**18  # nanoseconds
_COMPILED = (b"\x7fELF", b"!<arch>\n")


def is_stray(attempt: Attempt, path: str, about: os.stat_result, start: bytes) -> bool:
    """Of a file in a finished tree, with its first bytes. Nothing starts from a venv."""
    job = attempt.job
    if job.builds or about.st_mtime < attempt.started - CLOCK_SKEW:
        return False
    is_compiled = start.startswith(_COMPILED)
    return relocation.is_cut(f"{job.work}/{path}", place_of(job.work)) if is_compiled else start.startswith(MAGICS)


def mark(attempt: Attempt) -> None:
    """A read then shows, as it moves the time of access. A compiled one is out of date, so that make builds it anew."""
    for _, path in _inherited(attempt):
        with contextlib.suppress(FileNotFoundError):  # not all of a work folder is copied
            file = f"{attempt.job.work}/{path}"
            written = os.stat(file).st_mtime_ns if relocation.is_packed(file) else _LONG_AGO
            os.utime(file, ns=(_LONG_AGO, written))


def left(attempt: Attempt) -> dict[str, list[str]]:
    """By the place that they lead to: those that the job has not made anew."""
    found: dict[str, list[str]] = {}
    for place, path in _inherited(attempt):
        with contextlib.suppress(OSError):
            own, parents = (os.stat(f"{work}/{path}") for work in (attempt.job.work, attempt.job.parent))
            if own.st_mtime_ns in (_LONG_AGO, parents.st_mtime_ns):
                found.setdefault(place, []).append(path)
    return found


def check(attempt: Attempt) -> None:
    job, strays = attempt.job, left(attempt) if attempt.may_pass else {}
    if not (job.parent and strays):
        return
    shows_reads = not job.has_ranks and _shows_reads(f"{job.work}/read")
    read = [
        (place, path)
        for place, paths in strays.items()
        for path in paths
        if not shows_reads or os.stat(f"{job.work}/{path}").st_atime_ns != _LONG_AGO
    ]
    edit = read and seals.first_edit(job.parent, job.work, [path for _, path in _inherited(attempt)])
    for place, path in read if edit else ():
        if relocation.leads_to(f"{job.work}/{path}", place):
            note = (
                f"it changed {edit}, but {path} holds an earlier job's path in a form that cannot be rewritten, "
                "and so may have missed that. Build that file anew in this job, or make the change in the earlier one"
            )
            attempt.fail(Reason.SETUP, note)
            return


def _inherited(attempt: Attempt) -> Iterator[tuple[str, str]]:
    strays = attempt.seals[attempt.job.parent].strays if attempt.job.parent else {}
    return ((place, path) for place, paths in strays.items() for path in paths)


def _shows_reads(probe: str) -> bool:
    """Not on a file system that is mounted with noatime."""
    with open(probe, "w+b", buffering=0) as file:
        file.write(b".")
        os.utime(probe, ns=(_LONG_AGO, _LONG_AGO))
        os.pread(file.fileno(), 1, 0)
    read = os.stat(probe).st_atime_ns
    os.unlink(probe)
    return read != _LONG_AGO
