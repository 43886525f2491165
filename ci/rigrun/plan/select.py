"""Which jobs of a plan run: those asked for, and all that they need."""

import fnmatch
import re
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.plan.job import Job
from rigrun.plan.shards import without_shard


class ChoiceError(UserError):
    """A mistake in the command line, which says nothing about the suite."""


class Failure(Struct, frozen=True, omit_defaults=True):
    """What failed of a job when it last ran."""

    tests: tuple[str, ...] = ()
    is_whole: bool = False  # more than those
    against: str | None = None  # what it was compared with


def select(jobs: list[Job], patterns: Sequence[str]) -> list[Job]:
    if not patterns:
        return _with_needs(jobs, {job.id for job in jobs if not job.is_setup})
    return _with_needs(jobs, {job.id for pattern in patterns for job in matching(jobs, pattern, "--only")})


def select_tests(jobs: list[Job], words: tuple[str, ...], suites: Collection[str], *, is_named: bool) -> list[Job]:
    """The words go to the pytest jobs of these suites. Unless jobs were named, no others of them are wanted."""
    jobs = [replace(job, pytest_arguments=words) if job.spec.pytest and job.suite in suites else job for job in jobs]
    if not any(job.pytest_arguments for job in jobs):
        raise ChoiceError(f"'{words[0]}' would go to pytest, but none of the chosen jobs has 'pytest'.")
    return _with_needs(jobs, {job.id for job in jobs if is_named or job.pytest_arguments or job.suite not in suites})


def select_failed(jobs: list[Job], failures: Mapping[str, Failure]) -> list[Job]:
    failed = {job.id: failures[job.id] for job in jobs if job.id in failures and not job.skip}
    if not failed:
        raise ChoiceError("--last-failed has nothing to run: none of these jobs failed last time.")
    tests = {job.id: failed[job.id].tests for job in jobs if job.id in failed and job.spec.pytest}
    return [
        replace(job, only_tests=tests[job.id]) if job.id in tests and not failed[job.id].is_whole else job
        for job in _with_needs(jobs, set(failed))
    ]


def name_matcher(pattern: str) -> Callable[[str, str], bool]:
    """A pattern fits a job's name, its `suite/name`, or its name without the shard or the matrix values."""
    fits = re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match

    def matches(suite: str, name: str) -> bool:
        names = {name, without_shard(name)}
        return any(fits(it) or fits(f"{suite}/{it}") for it in names) or bool(fits(name.partition("[")[0]))

    return matches


def matching(jobs: list[Job], pattern: str, option: str) -> list[Job]:
    fits = name_matcher(pattern)
    if found := [job for job in jobs if fits(job.suite, job.name)]:
        return found
    raise ChoiceError(f"{option} '{pattern}' matches no job. {suggest(pattern, (job.name for job in jobs))}")


def _with_needs(jobs: list[Job], wanted: set[str]) -> list[Job]:
    closure = set(wanted)
    for job in reversed(jobs):
        if job.id in closure and not job.skip:
            closure.update(job.needs)
    return [job for job in jobs if job.id in closure]
