"""Keeps the further log files that a job names."""

import glob
import os
import shutil

from rigrun.node.attempt import Attempt


def keep(attempt: Attempt) -> None:
    job = attempt.job
    for pattern in job.logs:
        inside = os.path.realpath(job.tree) + "/"
        for path in glob.iglob(f"{glob.escape(job.tree)}/{pattern}", recursive=True):
            # A link may lead to a log that an earlier run left.
            if os.path.isfile(path) and os.path.realpath(path).startswith(inside):
                target = f"{job.folder}/logs/{os.path.relpath(path, job.tree)}"
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.copyfile(path, target)
