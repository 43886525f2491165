"""What only all the shards of a pytest job can show. The last of them to end bears the verdict."""

from msgspec.structs import replace

from rigrun.history.gate import apply_gates, ran_to_its_end
from rigrun.judge.devices import UNUSED
from rigrun.node.evidence.sessions import Recorded, Session, gap_between, read_recorded
from rigrun.node.pytest_plugin.records import BAD
from rigrun.node.record import read_record
from rigrun.node.wording import some
from rigrun.plan.job import Job
from rigrun.plan.shards import all_shards
from rigrun.results import JobResult, Problem, Reason
from rigrun.run.journal import Journal


def judge_whole(journal: Journal, job: Job, result: JobResult) -> JobResult:
    state = journal.state
    shards = all_shards(job)
    results = [result if shard == job.id else state.results.get(shard) for shard in shards]
    if not all(it and ran_to_its_end(it) for it in results):
        return result
    counts = {shard: it.tests for shard, it in zip(shards, results, strict=True) if it}
    tests = sum(counts.values())
    if problem := _problem_of(journal, job, counts):
        message = "; ".join(filter(None, [result.message, problem.message]))
        return replace(result, status="failed", flaky=False, reason=problem.reason, message=message)
    if all(it and it.status == "passed" for it in results) and job.shard and _all_failed(journal, shards):
        return replace(result, status="failed", reason=Reason.TESTS, message="only quarantined tests ran, and failed")
    if not job.shard:
        return result if tests else replace(result, message="none of its tests was chosen")
    return replace(apply_gates(replace(result, tests=tests), job.id, state.planned.history, ()), tests=result.tests)


def _problem_of(journal: Journal, job: Job, counts: dict[str, int]) -> Problem | None:
    """`counts` has the number of tests that each shard ran."""
    recorded = {shard: _recorded(journal, shard) for shard in counts}
    tests = sum(counts.values())
    if job.shard and (gap := gap_between(list(recorded.values()))):
        return Problem(Reason.INCOMPLETE, gap)
    if job.has_chosen_tests:  # they may lie in another job, and need no device
        return _problem_of_choice(journal, job, [session for it in recorded.values() for session in it.sessions], tests)
    if not tests:
        return Problem(Reason.NO_RESULTS, "no test ran: pytest collected none, or only skipped ones")
    attempts = (folder for shard, it in recorded.items() if counts[shard] for folder in it.attempts)
    return UNUSED if all(read_record(folder).is_unused for folder in attempts) else None


def _problem_of_choice(journal: Journal, job: Job, sessions: list[Session], tests: int) -> Problem | None:
    state = journal.state
    if not (job.pytest_arguments or any(session.failed for session in sessions)):
        ran = {test for session in sessions for test, it in session.results.items() if it.status != "skipped"}
        if gone := [test for test in job.only_tests if test not in ran]:
            return Problem(
                Reason.INCOMPLETE, f"{some(gone)} failed last time, but is gone or skipped. Run the whole job"
            )
    others = [it.id for it in state.planned.jobs if it.has_chosen_tests and it.id != job.id and not it.skip]
    if any(other not in state.results for other in others):
        return None
    if not (tests or any(state.results[other].tests for other in others)):
        return Problem(Reason.NO_RESULTS, "no test ran: none was chosen, or only skipped ones")
    every = [*sessions, *(it for other in others if other in state.latest for it in _recorded(journal, other).sessions)]
    if paths := [word for word in job.pytest_arguments if all(word in it.collection.unmatched for it in every)]:
        return Problem(Reason.INCOMPLETE, f"{some(paths)} lies outside the paths that the jobs give pytest")
    return None


def _all_failed(journal: Journal, shards: list[str]) -> bool:
    sessions = [session for shard in shards for session in _recorded(journal, shard).sessions]
    statuses = {result.status for session in sessions for result in session.results.values()} - {"skipped"}
    return bool(statuses) and statuses <= set(BAD)


def _recorded(journal: Journal, job: str) -> Recorded:
    return read_recorded(journal.folder / journal.state.latest[job].folder)
