"""Turns an attempt that has ended into its job's result, with what the journal knows of earlier attempts."""

import os

from msgspec.structs import replace

from rigrun.execute.attempt import AttemptResult
from rigrun.history.gate import check_regressions
from rigrun.judge.verdict import judge
from rigrun.node.masking import mask_files
from rigrun.results import JobResult
from rigrun.run.journal import Journal


def judge_attempt(journal: Journal, ended: AttemptResult) -> JobResult:
    state = journal.state
    job = state.jobs[ended.attempt.job]
    # A supervisor that lives to the end has masked them all. One that is killed has masked only the log.
    if job.spec.secrets:
        secrets = filter(None, map(os.environ.get, job.spec.secrets))
        mask_files(str(journal.folder / ended.attempt.folder), secrets, but=("job.sh", "status", "log"))
    result = judge(job, ended, journal.folder, state.blank_result(job))
    nodes = state.planned.destinations[job.cluster].cluster.resources_for(job.spec).nodes or 1
    result = replace(
        result,
        flaky=result.status == "passed" and state.retried[job.id, "failed"] > 0,
        key=ended.attempt.key,
        device_seconds=result.device_seconds + result.seconds * job.spec.devices * nodes,
    )
    return check_regressions(result, state.planned.history.checks.get(job.id, {}), state.suspected.get(job.id, ()))
