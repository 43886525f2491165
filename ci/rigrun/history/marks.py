"""Tells new failures from known and flaky ones, by a job's recent entries."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec.structs import replace

from rigrun.history.entry import Entry
from rigrun.results import JobResult, Mark, Reason

_OF_THE_GATE = (Reason.REGRESSION, Reason.TESTS_VANISHED)
_BROKEN_AFTER = 3  # failures in a row, after which even a flaky test is known to fail


class Outcome(NamedTuple):
    key: str  # the same while the job's command, sources and environment are
    result: Literal["passed", "failed", "flaky"]
    run: str = ""


def job_outcomes(entries: Sequence[Entry]) -> list[Outcome]:
    """Failed tests are judged one by one, and neither a gate's verdict nor a cluster's fault is the job's flake."""
    return [
        Outcome(entry.key, "flaky" if entry.flaky else "failed" if entry.status == "failed" else "passed", entry.run)
        for entry in entries
        if entry.status != "errored"
        and not _blames_hardware(entry)
        and entry.reason not in (Reason.TESTS, *_OF_THE_GATE)
    ]


def case_outcomes(entries: Sequence[Entry]) -> dict[str, list[Outcome]]:
    """For each test that has not always passed."""
    ran = [
        entry
        for entry in entries
        if (entry.status == "passed" or entry.reason == Reason.REGRESSION or entry.failed_tests)
        and not _blames_hardware(entry)
    ]
    passes = [Outcome(entry.key, "passed") for entry in ran]
    outcomes: dict[str, list[Outcome]] = defaultdict(passes.copy)
    for at, entry in enumerate(ran):
        for name in entry.flaky_tests:
            outcomes[name][at] = Outcome(entry.key, "flaky", entry.run)
        for name in entry.failed_tests:
            outcomes[name][at] = Outcome(entry.key, "failed", entry.run)
    return dict(outcomes)


def _blames_hardware(entry: Entry) -> bool:
    return entry.on_bad_hardware or entry.reason in (Reason.DEVICE_FAULT, Reason.DEVICE_BUSY)


def is_flaky(outcomes: Sequence[Outcome]) -> bool:
    """It passed on a retry, turned twice with nothing changed, or turned four times."""
    turns = [before.key == after.key != "" for before, after in pairwise(outcomes) if before.result != after.result]
    return any(outcome.result == "flaky" for outcome in outcomes) or sum(turns) >= 2 or len(turns) >= 4


def marked(job: JobResult, entries: Sequence[Entry]) -> JobResult:
    """For a job that went wrong."""
    cases = case_outcomes(entries)
    tests = {name: _mark(cases.get(name, [])) for name in job.failed_tests}
    last = next((entry for entry in reversed(entries) if job.status == "errored" or not _blames_hardware(entry)), None)
    mark: Mark = "known" if last and last.reason == job.reason else "new"
    if job.reason == Reason.TESTS and tests:
        mark = min(tests.values(), key=("new", "known", "flaky").index)
    elif job.status == "failed" and job.reason not in _OF_THE_GATE and _mark(job_outcomes(entries)) == "flaky":
        mark = "flaky"
    return replace(job, mark=mark, failed_tests=tests)


def _mark(outcomes: Sequence[Outcome]) -> Mark:
    failed = [outcome.result == "failed" for outcome in outcomes[-_BROKEN_AFTER:]]
    if is_flaky(outcomes) and sum(failed) < _BROKEN_AFTER:
        return "flaky"
    return "known" if failed and failed[-1] else "new"
