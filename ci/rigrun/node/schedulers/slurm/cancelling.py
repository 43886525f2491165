"""Cancels a run's jobs, and the jobs that those have submitted."""

from __future__ import annotations

import contextlib
import os
import time
from collections import defaultdict
from typing import Collection

from rigrun.node.job import Job, Run
from rigrun.node.schedulers.base import UnavailableError
from rigrun.node.schedulers.slurm.client import MARK, Controller, UnconfiguredError, unfinished
from rigrun.node.schedulers.slurm.inside import end_steps
from rigrun.node.schedulers.slurm.notes import note_end, noted_clusters, read_traces

_GUESSES, _GUESSING_SECONDS = 5, 10


def cancel(run: Run, tag_prefix: str, patience: float) -> list[str]:
    known = defaultdict(list)
    for tag, (controller, job_id) in list(unfinished.items()):
        if tag.startswith(tag_prefix):
            known[controller].append(job_id)
            unfinished.pop(tag, None)
    for controller, ids in known.items():  # first, as a busy controller may take long over squeue
        controller.ask("scancel", "--quiet", *ids, timeout=_timeout(patience))
    is_slurm = run.scheduler == "slurm"
    own = [Controller(cluster) for cluster in ("", *noted_clusters(run))] if is_slurm else []
    left = end_steps(run, tag_prefix, patience) + _cancel(run, tag_prefix, patience, own, spares_attempt=False)
    if not left:
        note_end(run, tag_prefix)
    return left


def cancel_submitted(job: Job, patience: float) -> list[str]:
    traces, left = read_traces(job.run, job.tag), []
    if job.is_on_login or any(trace.has_submitted for trace in traces) or (traces and patience and _may_guess(job.run)):
        left = _cancel(job.run, job.tag, patience, [Controller()] if job.is_on_login else [], spares_attempt=True)
    if not left:
        note_end(job.run, job.tag)
    return left


def _may_guess(run: Run) -> bool:
    """A job may have passed the wrapper by, but many short ones must not flood Slurm. The run's end looks again."""
    for turn in range(0 if os.path.exists(f"{run.folder}/slurm/silent") else _GUESSES):
        with contextlib.suppress(OSError):
            os.mkdir(f"{run.folder}/slurm/asked-{int(time.time() // _GUESSING_SECONDS)}-{turn}")
            return True
    return False


def _timeout(patience: float) -> float:
    return min(max(patience, 5) + 1, 30)


def _cancel(
    run: Run, tag_prefix: str, patience: float, own: Collection[Controller], *, spares_attempt: bool
) -> list[str]:
    """Asks until the queue agrees, because a job may submit another even as it is ended."""
    deadline, pause, mark = time.monotonic() + patience, 0.1, MARK + tag_prefix
    asked: set[tuple[Controller, str]] = set()

    def cancel_at(controller: Controller, timeout: float) -> list[str]:
        jobs = controller.list_jobs(timeout=timeout)
        found = [job for job in jobs if job.wckey.startswith(mark) or job.comment.startswith(mark)]
        for trace in read_traces(run, tag_prefix) if jobs else ():
            found += trace.claim(jobs) if controller in trace.controllers else ()
        ours = {job.id.partition("_[")[0] for job in found if not (spares_attempt and job.comment == mark)}
        if new := sorted(job_id for job_id in ours if (controller, job_id) not in asked):
            controller.ask("scancel", "--quiet", *new, timeout=timeout)
            asked.update((controller, job_id) for job_id in new)
        ending = {job.id for job in found if job.state == "COMPLETING"}
        return [f"Slurm job {job_id}" + " (completing)" * (job_id in ending) for job_id in sorted(ours)]

    while True:
        traces = read_traces(run, tag_prefix)
        # A Slurm that is merely configured may well be down, and the wrapper may have misread a cluster's name.
        used = {each for trace in traces if trace.has_submitted for each in trace.controllers if not each.cluster}
        left = [job for controller in own for job in cancel_at(controller, _timeout(patience))]
        for controller in used.difference(own):
            with contextlib.suppress(UnconfiguredError):
                left += cancel_at(controller, _timeout(patience))
        for controller in {each for trace in traces for each in trace.controllers}.difference(used, own):
            try:
                left += cancel_at(controller, _timeout(0))
            except UnavailableError:  # noqa: PERF203
                with contextlib.suppress(OSError):
                    os.mkdir(f"{run.folder}/slurm/silent")
        if not left or time.monotonic() >= deadline:
            return list(dict.fromkeys(left))  # two names may lead to one controller
        pause = min(pause * 1.5, 5)
        time.sleep(max(min(pause, deadline - time.monotonic()), 0))
