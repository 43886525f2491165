"""The job's work folder: its tree, and its own copies of the other sources that it reads."""

from __future__ import annotations

import contextlib
import functools
import glob
import os

from rigrun.node import seals
from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.files import mounts_below, remove
from rigrun.node.job import Job
from rigrun.node.places import ENDING, place_of, with_place
from rigrun.node.reasons import Reason
from rigrun.node.relocation import relocate, relocate_pieces
from rigrun.node.steps import strays


def create(attempt: Attempt) -> None:
    job = attempt.job
    # Nothing that an earlier attempt left may reach this one.
    for path in (job.work + seals.SUFFIX, job.work, _named_link(job)):
        remove(path)
    os.makedirs(job.work, 0o700 if attempt.secrets else 0o777)
    if job.parent:
        _copy_parent(attempt, job.parent)
    elif job.origin:
        attempt.copy(job.origin, job.tree)
    os.makedirs(job.tree, exist_ok=True)
    generation = 1 + max((int(path.split("/")[1]) for path in _copies_in(job.work)), default=0)
    for variable, origin in job.copies.items():
        attempt.env[variable] = copy = f"{job.work}/copies/{generation}/{variable}"
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        attempt.copy(origin, copy)


def left_by(job: Job) -> str:
    """The work folder of its last attempt. That of a cached job is its cache entry, unless a later run built that."""
    link = _named_link(job)
    return os.readlink(link) if os.path.isdir(link) and not seals.read(os.readlink(link)) else job.work


def reopen(attempt: Attempt) -> None:
    """Names the copies that `create` has made."""
    job = attempt.job
    for path in sorted(_copies_in(job.work), key=lambda path: int(path.split("/")[1])):
        if (variable := os.path.basename(path)) in job.copies:
            attempt.env[variable] = f"{job.work}/{path}"


def is_as_copied(job: Job, path: str, about: os.stat_result) -> bool:
    """Whether a file of the tree has the size and the time that it came with."""
    try:
        before = os.stat(f"{job.origin}/{path}") if job.origin else None
    except OSError:
        return False
    return bool(before and (before.st_mtime_ns, before.st_size) == (about.st_mtime_ns, about.st_size))


def _copies_in(work: str) -> list[str]:
    generations = os.listdir(f"{work}/copies") if os.path.isdir(f"{work}/copies") else []
    return [f"copies/{number}/{name}" for number in generations for name in os.listdir(f"{work}/copies/{number}")]


def _copy_parent(attempt: Attempt, parent: str) -> None:
    job, old, seal = attempt.job, place_of(parent), attempt.seals[parent]
    if not os.path.realpath(parent).endswith(old + ENDING):
        raise EndedEarly(Reason.SETUP, f"{parent} lies behind a link within the root, so no copy of it can be moved")
    mounts = mounts_below(parent)
    for mount in sorted(mounts):
        attempt.say(f"{mount} is a mount, so it is not in this job's copy")
    for part in ("tree", "copies", "ccache", *["layer"] * job.inherits_layer):
        if part not in mounts and os.path.isdir(f"{parent}/{part}"):
            attempt.copy(f"{parent}/{part}", f"{job.work}/{part}")
    relocate(job.work, seal.mentions.get(old, []), old, place_of(job.work))
    relocate_pieces(job.work, seal.pieces, place_of(job.work))
    strays.mark(attempt)
    # A relocated source keeps its size and time, so bytecode with the old path in it would pass for current.
    for folder, name in (os.path.split(path) for path in seal.mentions.get(old, []) if path.endswith(".py")):
        for stale in glob.glob(f"{glob.escape(f'{job.work}/{folder}/__pycache__/{name[:-3]}')}.*.pyc"):
            with contextlib.suppress(PermissionError):  # nor could a job have written it there
                remove(stale)


def seal(attempt: Attempt) -> None:
    """Of a job whose tree and files others are given."""
    job = attempt.job
    if not (attempt.may_pass and job.keeps_tree):
        return
    remove(f"{job.work}/counters")
    if job.cache:
        attempt.copy(job.files, f"{job.work}/files")
        os.chmod(job.work, os.stat(os.path.dirname(job.work)).st_mode)
    works = [job.work, *(folder for folder in attempt.seals if not folder.endswith("/files"))]
    made = seals.make(
        job.work,
        map(place_of, works),
        _copies_in(job.work),
        is_venv=bool(job.builds),
        strays=strays.left(attempt),
        is_stray=functools.partial(strays.is_stray, attempt),
    )
    record_seal(attempt, made, "" if job.cache else seals.make(job.files).digest)


def record_seal(attempt: Attempt, made: seals.Seal, files_digest: str = "") -> None:
    work = attempt.job.work
    attempt.evidence = attempt.evidence._replace(
        work=work, digest=made.digest + files_digest, refers=referred_by(work, made)
    )


def referred_by(work: str, seal: seals.Seal) -> list[str]:
    """The other work folders whose paths it holds."""
    places = {text for text in (*seal.mentions, *seal.strays) if not text.startswith("copies/")} - {place_of(work)}
    return [with_place(work, place) for place in sorted(places)]


def discard(attempt: Attempt) -> None:
    if attempt.outcome.has_passed and not attempt.job.keeps_tree:
        with contextlib.suppress(OSError):  # `invoke clean` names what stays
            remove(attempt.job.work)


def link_by_name(attempt: Attempt) -> None:
    """The tree of a job that went wrong stays, to be looked into."""
    if not attempt.outcome.has_passed:
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(_named_link(attempt.job)), exist_ok=True)
            os.symlink(attempt.job.work, _named_link(attempt.job))


def _named_link(job: Job) -> str:
    return f"{job.run.folder}/work/{job.short_path}"


def remove_unneeded(works: list[str]) -> None:
    for path in (path for work in works for path in (work + seals.SUFFIX, work)):
        with contextlib.suppress(OSError):  # `invoke clean` names what stays
            remove(path)
