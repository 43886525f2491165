"""A run's secrets. A job gets those that it declares; its supervisor gets all, to mask them.

Through a batch scheduler they travel in a private file, which is read once.
"""

from __future__ import annotations

import contextlib
import os
from typing import Mapping

from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.environment import parse
from rigrun.node.files import read_text, remove, replace_text, write_text
from rigrun.node.job import Job
from rigrun.node.masking import Masker
from rigrun.node.reasons import Reason
from rigrun.node.scrubbing import scrub
from rigrun.node.status import read_status
from rigrun.node.steps import cache, tree
from rigrun.node.turn_files import turn_works
from rigrun.node.wording import some

_MASKED_AS_WRITTEN = ("job.sh", "status", "log", "service.log")


def _file(job: Job) -> str:
    return f"{job.run.folder}/secrets/{job.tag}"


def leave(job: Job, values: Mapping[str, str]) -> None:
    if values:
        os.makedirs(os.path.dirname(_file(job)), 0o700, exist_ok=True)
        replace_text(_file(job), "".join(f"{name}={value}\0" for name, value in values.items()), 0o600)


def take(job: Job) -> dict[str, str]:
    if not job.withheld:
        return {}
    values = parse(read_text(_file(job)))
    remove(_file(job))
    return values


def require(attempt: Attempt) -> None:
    for name in attempt.job.secrets:
        if not attempt.secrets.get(name):
            attempt.say(f"the secret {name} is not set")
            raise EndedEarly(Reason.SETUP, f"the secret {name} is not set")


def scrub_files(attempt: Attempt) -> None:
    """Whoever collects them may not know the secrets: `invoke cancel`, or a run that reuses a cached build."""
    if attempt.secrets and (removed := _scrub_folder(attempt.job.folder, attempt.secrets)):
        attempt.fail(Reason.KEPT_SECRET, _removal([path.replace("files/", "$JOB_DIR/", 1) for path in removed]))


def _scrub_folder(folder: str, values: Mapping[str, str]) -> list[str]:
    return scrub(folder, Masker(values.values()), lambda path, _: path in _MASKED_AS_WRITTEN).removed


def scrub_tree(attempt: Attempt) -> None:
    """Of a tree that stays: for other jobs, for later runs, or to be looked into."""
    job = attempt.job
    if not attempt.secrets:
        return

    def is_as_copied(path: str, about: os.stat_result) -> bool:
        return path.startswith("tree/") and tree.is_as_copied(job, path[len("tree/") :], about)

    masked, removed = scrub(job.work, Masker(attempt.secrets.values()), is_as_copied)
    if masked:
        attempt.say(f"a secret was masked in {some(sorted(masked), 5)}")
    if removed:
        attempt.fail(Reason.KEPT_SECRET, _removal(removed))


def _removal(paths: list[str]) -> str:
    return f"{some(sorted(paths), 5)} had to be removed"


def scrub_unfinished(folder: str, work: str, tag: str, values: Mapping[str, str]) -> None:
    """After a supervisor that was killed, and has masked only the logs. An empty value is one that is not known."""
    status = read_status(folder)
    if not values or status.is_final or not status.pid:
        return
    with contextlib.suppress(OSError):
        for path in (cache.unfinished_build(work, tag) or work, *turn_works(work).values()):
            remove(path)
    unknown = [name for name, value in values.items() if not value]
    with contextlib.suppress(OSError):
        if not unknown:
            _scrub_folder(folder, values)
            return
        note = f"rigrun: its files were removed, as {unknown[0]} was not set to mask them\n"
        write_text(f"{folder}/log", note, os.O_APPEND)
    for name in ("files", "logs", "turns") if unknown else ():
        with contextlib.suppress(OSError):
            remove(f"{folder}/{name}")
