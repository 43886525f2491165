"""Which failures the quarantine covers. It is read one way for a job's verdict and for the report."""

import fnmatch
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rigrun.node.pytest_plugin.records import Settings
from rigrun.plan.select import name_matcher
from rigrun.results import JobResult, KnownBad, Reason

if TYPE_CHECKING:
    from rigrun.judge.junit.read import Suite

# These harm other jobs, or the machine.
_NEVER_COVERED = frozenset([Reason.KEPT_SECRET, Reason.WROTE_TO_INPUT, Reason.CLEANUP])
_job_matcher = functools.cache(name_matcher)


def in_force(entries: Iterable[KnownBad]) -> tuple[KnownBad, ...]:
    return tuple(entry for entry in entries if not entry.has_expired)


def naming_job(entries: Iterable[KnownBad], job: JobResult) -> tuple[KnownBad, ...]:
    """As a whole."""
    return tuple(entry for entry in entries if not entry.test and _job_matcher(entry.job)(job.suite, job.name))


def covering_job(entries: Iterable[KnownBad], job: JobResult) -> tuple[KnownBad, ...]:
    """A cluster's fault or a cancellation is not what the job is known for."""
    is_harmless = _NEVER_COVERED.isdisjoint([job.reason, job.also_failed])
    is_coverable = job.awaited_failed_need or (job.status == "failed" and is_harmless)
    return naming_job(entries, job) if is_coverable else ()


def with_cover(job: JobResult, entries: Iterable[KnownBad]) -> JobResult:
    """With the entries that cover it now. A later check may have failed it for more than its tests."""
    entries = in_force(entries)
    for_tests = [it for it in job.quarantined if it.test and it in entries and job.reason in (None, Reason.TESTS)]
    covering = (*covering_job(entries, job), *for_tests)
    return job if covering == job.quarantined else replace(job, quarantined=covering)


@functools.cache
def _test_pattern(text: str) -> re.Pattern[str]:
    """JUnit spells pytest's `tests/test_a.py::TestB::test_c` with dots."""
    spellings = [text]
    if node_id := re.fullmatch(r"([^[]+)\.py(::[^[]+)?(\[.*)?", text):
        path, names, parameters = node_id.groups("")
        spellings.append(path.replace("/", ".") + (names.replace("::", ".") or ".*") + parameters)
    return re.compile("|".join(fnmatch.translate(it.replace("[", "[[]")) for it in spellings))


def for_tests_of(entries: Iterable[KnownBad], suite: str, job: str) -> list[KnownBad]:
    return [it for it in entries if it.test and (not it.job or (job and _job_matcher(it.job)(suite, job)))]


def names_test(entry: KnownBad, title: str, name: str = "") -> bool:
    """`title` is the name with its class. History keeps only that, so the name is then guessed from it."""
    plain, bracket, parameters = title.partition("[")
    fits = _test_pattern(entry.test).match
    return bool(fits(title) or fits(name or plain.rpartition(".")[2] + bracket + parameters))


def covered_tests(entries: Iterable[KnownBad], suite: str, job: str) -> str:
    """A regular expression for the titles and names of those whose failure in this job is known."""
    return "|".join(_test_pattern(it.test).pattern for it in for_tests_of(in_force(entries), suite, job))


def node_id_matcher(entries: Iterable[KnownBad], suite: str, job: str) -> Callable[[str], bool]:
    """Whether a pytest test is quarantined in this job, as the plug-in tells it."""
    return Settings(quarantined=covered_tests(entries, suite, job)).is_quarantined


def named_cases(
    entries: Iterable[KnownBad], cases: "Suite", suite: str, job: str, indices: Iterable[int]
) -> Iterator[tuple[int, list[KnownBad]]]:
    """Each of these cases that an entry names, with all that do."""
    here = for_tests_of(entries, suite, job)
    for index in indices if here else ():
        title, name = cases.title(index), cases.names[index]
        if naming := [entry for entry in here if names_test(entry, title, name)]:
            yield index, naming


def excuse_tests(result: JobResult, entries: Iterable[KnownBad], run_folder: Path) -> JobResult:
    """A job whose only failures are quarantined tests passes, so that what needs it runs."""
    entries = in_force(entries)
    if not entries or result.reason is not Reason.TESTS:
        return result
    from rigrun.judge.junit.read import read_suites

    covering: dict[KnownBad, None] = {}
    covered = wrong = passed = 0
    for cases in (cases for file in result.junit for cases in read_suites(run_folder / file)):
        failed = [index for index, outcome in cases.outcomes.items() if outcome.is_its_own]
        wrong, passed = wrong + cases.totals.wrong, passed + cases.totals.passed
        for _, naming in named_cases(entries, cases, result.suite, result.name, failed):
            covering[naming[0]] = None
            covered += 1
    if not covered or covered < wrong:
        return result
    if result.unfinished:
        return replace(result, message=f"{result.message}, and are quarantined, but {result.unfinished}")
    result = replace(result, message=f"{result.message}, and are quarantined", quarantined=tuple(covering))
    return replace(result, status="passed", reason=None, lines=()) if passed or result.shard_of else result
