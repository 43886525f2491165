"""What Slurm says of attempts."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from typing import Mapping

from rigrun.node.files import read_text
from rigrun.node.reasons import Fault, Reason
from rigrun.node.schedulers.base import Phase, PollResult
from rigrun.node.schedulers.slurm.client import MARK, Controller, Listed, split_clusters, unfinished
from rigrun.node.schedulers.slurm.inside import as_step, read_step

_ENDED_BY_SLURM = {
    "CANCELLED": Fault(Reason.CANCELLED, "it was cancelled in Slurm, from outside this run"),
    "TIMEOUT": Fault(Reason.TIMEOUT, "Slurm ended it at its time limit"),
    "DEADLINE": Fault(Reason.TIMEOUT, "Slurm ended it at its deadline"),
    "OUT_OF_MEMORY": Fault(Reason.OUT_OF_MEMORY, "Slurm ended it for using more memory than it had asked for"),
    "NODE_FAIL": Fault(Reason.NODE_FAILURE, "its node failed"),
    "BOOT_FAIL": Fault(Reason.NODE_FAILURE, "its node did not start"),
    "PREEMPTED": Fault(Reason.PREEMPTED, "Slurm gave its place to a job of higher priority"),
}
_ENDED = ("COMPLETED", "FAILED", *_ENDED_BY_SLURM)  # any other state counts as unfinished
_WAITING = ("PENDING", "SUSPENDED", "STOPPED", "REQUEUED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")
# Limits on a job alone, which no other job's end can lift.
_NEVER_STARTS = re.compile(
    r"Partition(TimeLimit|Config)|DependencyNeverSatisfied|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+"
)


def poll(folders: Mapping[str, str]) -> dict[str, PollResult]:
    by_cluster: dict[str, dict[str, str]] = defaultdict(dict)
    for tag, folder in folders.items():
        for cluster in split_clusters(read_text(f"{folder}/slurm_cluster").strip()):
            by_cluster[cluster][tag] = folder
    results: dict[str, PollResult] = {}
    for cluster, attempts in by_cluster.items():
        for tag, result in _poll(Controller(cluster), attempts).items():
            if tag not in results or results[tag].phase is Phase.ABSENT:
                results[tag] = result
    return results


def _base_id(job_id: str) -> str:
    """As sbatch gave it: 123 for the part 123+0 of a heterogeneous job, and for the task 123_4 of an array."""
    return job_id.partition("+")[0].partition("_")[0]


def _poll(controller: Controller, folders: Mapping[str, str]) -> dict[str, PollResult]:
    steps = {tag: job_id for tag, folder in folders.items() if (job_id := read_step(folder)[0])}
    ids = {tag: steps.get(tag) or read_text(f"{folder}/slurm_id").strip() for tag, folder in folders.items()}
    jobs, listed = controller.list_jobs("--states=all", timeout=30), defaultdict(list)
    for job in jobs:
        for key in (_base_id(job.id), job.comment):  # a site may replace the comment
            listed[key].append(job)
    rows = {tag: listed[MARK + tag] + (listed[ids[tag]] if ids[tag] else []) for tag in folders}
    accounted = _accounted(controller, [ids[tag] for tag in folders if ids[tag] and not rows[tag]])
    submitters = {job.wckey for job in jobs if job.state not in _ENDED}
    results = {}
    for tag, folder in folders.items():
        unfinished.pop(tag, None)
        for job in rows[tag]:
            if job.state not in _ENDED and tag not in steps:  # or it would be cancelled with the run
                unfinished[tag] = controller, _base_id(job.id)
        if rows[tag]:
            result = _interpret(controller, rows[tag], folder)
        else:
            detail = "Slurm no longer knows it, and it left no final status"
            result = _ended(controller, *accounted.get(ids[tag], ("", "")), folder)._replace(
                phase=Phase.ABSENT, detail=detail
            )
        result = as_step(result, folder) if tag in steps else result
        results[tag] = result._replace(has_submitted=MARK + tag in submitters)
    return results


def _accounted(controller: Controller, ids: list[str]) -> dict[str, tuple[str, str]]:
    """Accounting may remember the state and the nodes of jobs that the controller has forgotten."""
    if not ids:
        return {}
    options = ["--noheader", "--allocations", "--parsable2", "--format=JobID,State,NodeList", f"--jobs={','.join(ids)}"]
    found = re.findall(
        r"^([^|\n]+)\|(\w+)[^|\n]*\|(.*)$", controller.run("sacct", *options, timeout=10).text, re.MULTILINE
    )
    return {_base_id(job_id): (state, nodes) for job_id, state, nodes in found}


def _interpret(controller: Controller, rows: list[Listed], folder: str) -> PollResult:
    """If sbatch timed out, a duplicate job may exist. The first to start does the work, and the other fails at once."""
    has_begun = os.path.exists(f"{folder}/status")

    def precedence(row: Listed) -> tuple[bool, ...]:
        state = row.state
        return has_begun and state == "PENDING", state in _ENDED, state == "FAILED", state == "COMPLETED"

    job = min(rows, key=precedence)
    if job.state in _ENDED:
        detail = f"Slurm says {job.state} ({job.reason}), and it left no final status"
        return _ended(controller, job.state, job.nodes, folder)._replace(detail=detail)
    if job.state not in _WAITING:
        return PollResult(Phase.RUNNING, is_ending=job.state not in ("RUNNING", "CONFIGURING"))
    if _NEVER_STARTS.fullmatch(job.reason) and "," not in job.partition:  # with several, the reason is only one's
        return PollResult(Phase.QUEUED, job.reason, Fault(Reason.SUBMIT, f"Slurm would never start it: {job.reason}"))
    return PollResult(Phase.QUEUED, job.state if job.reason == "None" else job.reason)


def _ended(controller: Controller, state: str, nodes: str, folder: str) -> PollResult:
    fault = _ENDED_BY_SLURM.get(state)
    if (
        state in ("CANCELLED", "FAILED")
        and nodes not in ("", "None assigned")
        and not os.path.exists(f"{folder}/status")
    ):
        fault = _launch_fault(controller, nodes) or fault
    return PollResult(Phase.ENDED, "", fault, state == "FAILED", nodes=_several(controller, nodes))


def _several(controller: Controller, nodes: str) -> str:
    """`gpu[1-2]` as `gpu1,gpu2`, and nothing for a single node."""
    if not re.search(r"[,\[]", nodes):
        return ""
    names = controller._replace(cluster="").run("scontrol", "show", "hostnames", nodes, timeout=10).text.split()
    return ",".join(names) or nodes


def _launch_fault(controller: Controller, nodes: str) -> Fault | None:
    """Slurm cancels a job that it could not launch and may not requeue. Only the drained node tells why."""
    options = ["--noheader", "--all", "--Node", f"--nodes={nodes}", "--format=%N\t%E"]
    listed = controller.run("sinfo", *options, timeout=10).text
    found = re.search(r"^(\S+)\t(Prolog.*|batch job complete failure)$", listed, re.MULTILINE)
    return Fault(Reason.NODE_FAILURE, f"its node, {found[1]}, could not start it: {found[2]}") if found else None
