"""Journals and shows what becomes of a job: its result, or that another attempt follows."""

from msgspec.structs import replace

from rigrun.console.progress import Progress
from rigrun.history.gate import suspected_regression
from rigrun.judge.quarantine import with_cover
from rigrun.plan.job import Job
from rigrun.results import JobResult, Reason
from rigrun.run.events import Judged, RegressionSuspected
from rigrun.run.journal import Journal
from rigrun.run.retries import retries_allowed
from rigrun.run.state import State


def settle(journal: Journal, progress: Progress, job: Job, result: JobResult, *, is_owed_retry: bool) -> bool:
    """True if the result is final."""
    if result.left_behind:
        progress.show(f"{progress.label(job)}: {result.left_behind}")
    state = journal.state
    if result.reason and (is_owed_retry or state.retried[job.id, result.status] < allowance(state, job, result)):
        journal.record(Judged(job=job.id, result=result, again=True))
        progress.retrying(job, result)
    elif why := suspected_regression(result):
        journal.record(RegressionSuspected(job=job.id, result=result))
        progress.confirming(job, why)
    else:
        _record(journal, progress, job, result)
    return job.id in state.results


def why_fail_fast(state: State, result: JobResult) -> str:
    """Empty unless this final result ends the run."""
    is_failure = result.went_wrong and not result.quarantined
    return f"--fail-fast, as {result.name} did not pass" if is_failure and state.planned.request.fail_fast else ""


def allowance(state: State, job: Job, result: JobResult) -> int:
    """Of retries after results like this one."""
    devices = next(host.devices for host in state.run.provenance.hosts if host.cluster == job.cluster)
    return retries_allowed(job, result, state.planned.destinations[job.cluster].cluster, len(devices))


def block(journal: Journal, progress: Progress, job: Job, need: Job) -> None:
    message = f"it needs {need.name}, which did not pass"
    _record(journal, progress, job, replace(journal.state.blank_result(job), reason=Reason.BLOCKED, message=message))


def settle_unrunnable(journal: Journal, progress: Progress) -> None:
    """Jobs that are skipped, or need one that is known not to have passed."""
    state = journal.state
    for job in (job for job in state.planned.jobs if job.id not in state.results):
        if job.skip:
            _record(journal, progress, job, replace(state.blank_result(job), status="skipped", message=job.skip))
        elif need := failed_need(state, job):
            block(journal, progress, job, need)


def failed_need(state: State, job: Job) -> Job | None:
    ended = (need for need in job.needs if need in state.results and need not in job.after)
    return next((state.jobs[need] for need in ended if state.results[need].status != "passed"), None)


def _record(journal: Journal, progress: Progress, job: Job, result: JobResult) -> None:
    result = with_cover(result, journal.state.run.quarantine)
    journal.record(Judged(job=job.id, result=result))
    progress.finished(job, result)
