"""What the pytest plug-in is told for an attempt."""

import heapq
import json
import statistics
from pathlib import Path

from rigrun.history.entry import subject_of
from rigrun.history.notes import read_times
from rigrun.judge.quarantine import covered_tests, in_force, naming_job
from rigrun.node.evidence.sessions import read_recorded
from rigrun.node.files import replace_text
from rigrun.node.pytest_plugin.records import Settings
from rigrun.plan.job import Job, digest
from rigrun.results import Reason
from rigrun.run.journal import Journal

_TIMED_TESTS = 2000  # the longest; the others count as equal


def pytest_settings(journal: Journal, job: Job, key: str) -> str:
    """As JSON. `key` is the attempt's."""
    entries = journal.state.run.quarantine
    quarantined = covered_tests(entries, job.suite, job.name)
    if not job.spec.pytest:
        settings = Settings(quarantined=quarantined, only_for_junit=job.spec.junit)
        return json.dumps(settings._asdict()) if quarantined and job.spec.junit else ""
    request = journal.state.planned.request
    failure = request.failures.get(f"{job.suite}/{job.whole_name}")
    may_be_cleared = job.spec.retries or naming_job(in_force(entries), journal.state.blank_result(job))
    settings = Settings(
        test_timeout=job.spec.pytest_settings.test_timeout,
        arguments=job.pytest_arguments,
        only=job.only_tests,
        first=failure.tests if failure else (),
        repeat=_to_repeat(journal, job, key),
        is_partial=job.has_chosen_tests,
        fail_fast=request.fail_fast and not may_be_cleared,
        quarantined=quarantined,
    )
    if job.shard:
        seconds, usual = json.loads(_times_file(journal, job).read_bytes())
        settings = settings._replace(
            shard=job.shard.number, shards=job.shard.count, seconds=seconds, usual_seconds=usual
        )
    return json.dumps(settings._asdict())


def _times_file(journal: Journal, job: Job) -> Path:
    """All shards must split by the same times, in a retry and a resumption too."""
    file = journal.folder / "test-times" / f"{digest([job.suite, job.whole_name])}.json"
    if not file.exists():
        times = read_times(subject_of(journal.state.blank_result(job)))
        longest = dict(heapq.nlargest(_TIMED_TESTS, times.items(), key=lambda item: item[1]))
        others = [seconds for test, seconds in times.items() if test not in longest]
        file.parent.mkdir(exist_ok=True)
        replace_text(str(file), json.dumps([longest, statistics.fmean(others or times.values() or [1])]))
    return file


def _to_repeat(journal: Journal, job: Job, key: str) -> list[tuple[str, list[str]]]:
    """Nothing, if all its tests must run. Coverage and readers need the output of all."""
    state = journal.state
    last = state.last_results.get(job.id)
    is_retry = last and last.reason is Reason.TESTS and state.retried[job.id, "failed"]
    if not is_retry or job.spec.coverage or job.spec.reader or state.latest[job.id].key != key:
        return []
    sessions = read_recorded(journal.folder / state.latest[job.id].folder).sessions
    return [] if any(it.is_indivisible for it in sessions) else [(it.key[0], it.failed) for it in sessions]
