"""The job's own copies of the files of jobs that are several, or that need not have passed."""

from __future__ import annotations

import os

from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.reasons import Reason


def name(attempt: Attempt) -> None:
    for variable in {place.partition("/")[0] for place in attempt.job.gathered}:
        attempt.env[variable] = f"{attempt.job.work}/gathered/{variable}"


def copy(attempt: Attempt) -> None:
    name(attempt)
    for place, origin in attempt.job.gathered.items():
        target = f"{attempt.job.work}/gathered/{place}"
        os.makedirs(target)
        if origin and not os.path.isdir(origin):
            raise EndedEarly(Reason.BLOCKED, f"${place} is gone from {origin}")
        if origin:
            attempt.copy(origin, target)


def find_missing(folders: list[str]) -> list[str]:
    return [folder for folder in folders if not os.path.isdir(folder)]
