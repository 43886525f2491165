"""What a run leaves for the next: its failures, for `--last-failed` and to start first, and its tests' times."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import filterfalse
from pathlib import Path

from msgspec.structs import replace

from rigrun.history import notes
from rigrun.history.entry import subject_of
from rigrun.history.gate import ran_to_its_end
from rigrun.judge.quarantine import in_force, naming_job, node_id_matcher
from rigrun.node.evidence.sessions import Session, read_recorded
from rigrun.node.pytest_plugin.records import BAD
from rigrun.plan.job import Job
from rigrun.plan.select import Failure, name_matcher
from rigrun.results import JobResult, KnownBad, Reason
from rigrun.run.request import Request
from rigrun.run.state import State

_MOST_TESTS = 10_000  # with more failures, the job counts as failed as a whole


def with_failures(request: Request, quarantine: Sequence[KnownBad]) -> Request:
    """They are part of the request, so that a resumption chooses as the run did."""
    suites = request.suites if request.history else ()
    noted = (pair for suite in suites for pair in notes.read_failures(suite).items())
    failures = {job: left for job, it in noted if (left := _unless_quarantined(it, job, quarantine)) != Failure()}
    if request.last_failed and not request.against:  # only another comparison can clear a regression
        matchers = [name_matcher(pattern) for pattern in request.only or ["*"]]
        chosen = (it for job, it in failures.items() if any(fits(*job.split("/", 1)) for fits in matchers))
        request = replace(request, against=next((it.against for it in chosen if it.against), None))
    return replace(request, failures=failures)


def remember(folder: Path, state: State, results: Sequence[JobResult]) -> None:
    wholes: dict[str, list[tuple[Job, JobResult]]] = defaultdict(list)
    for job, result in zip(state.planned.jobs, results, strict=False):
        wholes[f"{job.suite}/{job.whole_name}"].append((job, result))
    before = {suite: notes.read_failures(suite) for suite in state.run.suites}
    after = defaultdict(dict, {suite: dict(failures) for suite, failures in before.items()})
    broken: set[str] = set()  # failed as a whole, or blocked by such a job
    for name, shards in wholes.items():
        job, own = shards[0][0], [result for _, result in shards]
        logs = [it.log for it in own if it.log and job.spec.pytest]
        sessions = [session for log in logs for session in read_recorded((folder / log).parent).sessions]
        if any(_is_broken(job, it, sessions, broken) for it in own):
            broken.update(shard.id for shard, _ in shards)
        is_complete = all(ran_to_its_end(it) or it.status == "skipped" for it in own)
        earlier = after[job.suite].pop(name, Failure())
        if is_complete and not job.pytest_arguments:
            earlier = Failure()
        failure = _updated(earlier, sessions, is_whole=job.id in broken)
        if failure != Failure():
            against = state.run.selection.against if job.baseline else None
            after[job.suite][name] = replace(failure, against=against)
        if is_complete and sessions and not state.run.selection.partial:
            notes.write_times(subject_of(own[0]), _times(sessions))
    for suite in (suite for suite in before if after[suite] != before[suite]):
        notes.write_failures(suite, after[suite])


def _is_broken(job: Job, result: JobResult, sessions: list[Session], broken: set[str]) -> bool:
    """Whether repeating its failed tests would not do."""
    if result.reason is Reason.BLOCKED:
        return not broken.isdisjoint(job.needs)
    if result.reason in (Reason.TESTS, Reason.INCOMPLETE) and any(it.failed for it in sessions):
        in_teardown = any(test.in_teardown for it in sessions for test in it.results.values())
        return in_teardown or any(module[0] in BAD for it in sessions for module in it.collection.modules.values())
    is_in_vain = job.pytest_arguments and not result.tests  # the words were at fault
    return result.went_wrong and result.reason is not Reason.CANCELLED and not is_in_vain


def _updated(earlier: Failure, sessions: list[Session], *, is_whole: bool) -> Failure:
    """A test that did not run this time stays failed."""
    ran = {test for it in sessions for test, result in it.results.items() if result.status != "skipped"}
    unrun = [test for test in earlier.tests if test not in ran]
    tests = tuple(dict.fromkeys([*(test for it in sessions for test in it.failed), *unrun]))
    return Failure(tests[:_MOST_TESTS], earlier.is_whole or is_whole or len(tests) > _MOST_TESTS)


def _unless_quarantined(failure: Failure, job_id: str, quarantine: Sequence[KnownBad]) -> Failure:
    suite, _, name = job_id.partition("/")
    tests = tuple(filterfalse(node_id_matcher(quarantine, suite, name), failure.tests))
    is_listed = naming_job(in_force(quarantine), JobResult(suite=suite, name=name, status="failed"))
    return Failure() if is_listed or not (tests or failure.is_whole) else replace(failure, tests=tests)


def _times(sessions: list[Session]) -> dict[str, float]:
    return {test: result.seconds for it in sessions for test, result in it.results.items()}
