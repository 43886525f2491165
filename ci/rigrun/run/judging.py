"""Turns an attempt that has ended into its job's result, with what the journal knows of earlier attempts."""

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from rigrun.execute.attempt import AttemptResult
from rigrun.history.gate import check_regressions
from rigrun.judge.verdict import judge
from rigrun.node.files import remove
from rigrun.node.masking import mask_files, mask_text
from rigrun.plan.job import Job
from rigrun.results import JobResult
from rigrun.run.journal import Journal


def judge_attempt(journal: Journal, ended: AttemptResult) -> JobResult:
    state = journal.state
    job = state.jobs[ended.attempt.job]
    names = state.secrets_in_reach[job.id]
    secrets = list(filter(None, map(os.environ.get, names)))
    if secrets:
        mask_files(str(journal.folder / ended.attempt.folder), secrets, with_log=names != set(job.spec.secrets))
    note = _withhold_unmasked(journal, job, ended)
    result = judge(job, ended, journal.folder, state.blank_result(job))
    if secrets:  # a suite's reader runs here, where they are set
        lines = tuple(mask_text(line, secrets) for line in result.lines)
        result = replace(result, message=mask_text(result.message, secrets), lines=lines)
    if note:
        result = replace(result, lines=(*result.lines, note))
    nodes = state.planned.destinations[job.cluster].cluster.resources_for(job.spec).nodes or 1
    result = replace(
        result,
        flaky=result.status == "passed" and state.retried[job.id, "failed"] > 0,
        key=ended.attempt.key,
        device_seconds=result.device_seconds + result.seconds * job.spec.devices * nodes,
    )
    return check_regressions(result, state.planned.history.checks.get(job.id, {}), state.suspected.get(job.id, ()))


def _withhold_unmasked(journal: Journal, job: Job, ended: AttemptResult) -> str:
    """A supervisor that was killed has masked only the log. Returns a note if the other files cannot stay."""
    folder = journal.folder / ended.attempt.folder
    unknown = [name for name in job.spec.secrets if not os.environ.get(name)]
    if ended.status.is_final or not (unknown and ended.status.pid):
        return ""
    destination = journal.state.planned.destinations[job.cluster]
    private = Path(destination.root, "runs", journal.state.run.id, ended.attempt.folder)
    for path in filter(os.path.lexists, (folder / name for name in ("files", "logs", "service.log"))):
        if destination.cluster.runs_in_place:
            private.parents[3].mkdir(0o700, parents=True, exist_ok=True)
            private.mkdir(parents=True, exist_ok=True)
            shutil.move(path, private)
        else:
            remove(str(path))
    return f"rigrun: its files stay in {private} on '{job.cluster}', as {unknown[0]} is not set here to mask them"
