"""The job's private tree."""

import contextlib
import os

from rigrun.node.attempt import Attempt
from rigrun.node.files import remove


def create(attempt: Attempt) -> None:
    job = attempt.job
    # Nothing that an earlier attempt left, in the tree or beside it, may reach this one.
    with contextlib.suppress(FileNotFoundError):
        for name in set(os.listdir(job.work)) - {"claims", "complete"}:
            remove(f"{job.work}/{name}")
    os.makedirs(job.tree)
    if job.origin:
        attempt.copy(job.origin, job.tree)


def discard(attempt: Attempt) -> None:
    """The tree of a job that went wrong stays, to be looked into."""
    if attempt.outcome.has_passed and not attempt.job.keeps_tree:
        with contextlib.suppress(OSError):  # `invoke clean` names what stays
            remove(attempt.job.work)
