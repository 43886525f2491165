"""Turns an attempt that has ended into its job's result, with what the journal knows of earlier attempts."""

import math
from pathlib import Path

from msgspec.structs import replace

from rigrun.comparison.judging import compared
from rigrun.execute.attempt import AttemptResult
from rigrun.history.gate import apply_gates
from rigrun.judge.devices import disturbance
from rigrun.judge.ending import with_ending, with_stops
from rigrun.judge.quarantine import excuse_tests
from rigrun.judge.readers import has_own_reader
from rigrun.judge.verdict import judge
from rigrun.node.masking import Masker, mask_text
from rigrun.node.scrubbing import scrub
from rigrun.node.wording import some
from rigrun.plan.job import Job
from rigrun.results import JobResult, Problem, Reason
from rigrun.run.journal import Journal
from rigrun.run.retries import FOR_DEVICES
from rigrun.run.whole_jobs import judge_whole


def examine(journal: Journal, ended: AttemptResult, patience: float = math.inf) -> JobResult:
    """The verdict on the attempt's own files. Other jobs have no say in it, so any thread may work it out."""
    state = journal.state
    job = state.jobs[ended.attempt.job]
    secrets = {value for values in state.secrets.values() for value in values.values() if value}
    # Its own cluster was told, and has masked, only the secrets of the jobs that run there.
    if others := secrets - set(state.secrets[job.cluster].values()):
        ended = replace(ended, fault=_scrub(journal.folder / ended.attempt.folder, others) or ended.fault)
    result = judge(job, ended, journal.folder, state.blank_result(job), patience)
    result = compared(job, ended.attempt, journal.folder, result, patience)
    result = with_stops(result, job, journal.folder / ended.attempt.folder)
    if ended.status.code:
        result = with_ending(result, job.spec, journal.folder / ended.attempt.folder, state.run.quarantine)
    result = excuse_tests(result, state.run.quarantine, journal.folder)
    if job.is_baseline:  # it only makes an input, so the report does not count its tests
        result = replace(result, junit=(), tests=0, metrics={}, curves={})
    if secrets and has_own_reader(job.spec):  # it is not given them, but may have found one
        _scrub(journal.folder / ended.attempt.folder, secrets)
        lines = tuple(mask_text(line, secrets) for line in result.lines)
        result = replace(result, message=mask_text(result.message, secrets), lines=lines)
    return result


def judge_attempt(journal: Journal, ended: AttemptResult, result: JobResult) -> JobResult:
    """Completes what `examine` found."""
    state = journal.state
    job = state.jobs[ended.attempt.job]
    if result.reason is Reason.WROTE_TO_INPUT and (writer := _likelier_writer(journal, job)):
        message = f"an input changed under it, while {writer.name} was using that too"
        result = replace(result, status="errored", reason=Reason.BLOCKED, message=message)
    nodes = state.planned.destinations[job.cluster].cluster.resources_for(job.spec).nodes or 1
    held = result.seconds * job.spec.whole_devices * ended.attempt.share  # on each node
    utilization = result.usage.utilization if result.usage else None
    if result.status == "passed" and (skipped := _skipped_since_failing(journal, job, result)):
        message = f"{some(skipped)} failed in an earlier attempt, and has not passed since"
        result = replace(result, status="failed", reason=Reason.INCOMPLETE, message=message, quarantined=())
    result = replace(
        result,
        flaky=result.status == "passed" and job.id in state.failed_before,
        key=ended.attempt.key,
        device_seconds=result.device_seconds + held * nodes,
        sampled_seconds=result.sampled_seconds + (0 if utilization is None else held),
        used_seconds=result.used_seconds + held * (utilization or 0) / 100,
        left_behind=ended.left_behind,
    )
    if job.spec.pytest:
        result = judge_whole(journal, job, result)
    if job.shard:
        return result
    gated = apply_gates(result, job.id, state.planned.history, state.suspected.get(job.id, ()))
    if not (result.disturbed and result.status == "passed"):
        return gated
    # It is measured again. Where that does not help, values that raise no doubt pass, and teach nothing.
    if gated.status == "failed" or (gated.status == "passed" and state.retried[job.id, "errored"] >= FOR_DEVICES):
        return gated
    problem = disturbance(journal.record_of(job))
    return replace(result, status="errored", flaky=False, reason=problem.reason, message=problem.message)


def _skipped_since_failing(journal: Journal, job: Job, result: JobResult) -> list[str]:
    """Only a pass clears a failure."""
    if not (earlier := journal.state.failed_before.get(job.id)):
        return []
    from rigrun.judge.junit import titles_by_status

    before, now = (titles_by_status(journal.folder / file for file in files) for files in (earlier, result.junit))
    return sorted((before["failed"] | before["errored"]) & now.pop("skipped", set()).difference(*now.values()))


def _scrub(folder: Path, secrets: set[str]) -> Problem | None:
    removed = scrub(str(folder), Masker(secrets)).removed
    return Problem(Reason.KEPT_SECRET, f"{removed[0]} held a secret, and had to be removed") if removed else None


def _likelier_writer(journal: Journal, job: Job) -> Job | None:
    """Every job that shares an altered input notices. One that never names it is spared the blame, not the red."""
    state, variable = journal.state, journal.record_of(job).altered

    def names_it(candidate: Job) -> bool:
        return bool(variable) and any(variable in command for command in candidate.spec.commands)

    blamed = [other for other, result in state.results.items() if result.reason is Reason.WROTE_TO_INPUT]
    suspects = (state.jobs[other] for other in (*blamed, *state.open))
    return None if names_it(job) else next((it for it in suspects if it.suite == job.suite and names_it(it)), None)
