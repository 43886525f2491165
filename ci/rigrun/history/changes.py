"""Which jobs and tests are newly red, and which are green again."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from rigrun.errors import UserError
from rigrun.history.entry import Entry, subject_of
from rigrun.history.store import open_store
from rigrun.judge.quarantine import for_tests_of, in_force, names_test
from rigrun.results import JobResult, Reason, Run

PassedTests = Callable[[JobResult], set[str]]


class Colour(Struct, frozen=True):
    is_red: bool = False
    failed_tests: tuple[str, ...] = ()


def colour_of(job: JobResult | Entry) -> Colour:
    if job.quarantined or job.status == "passed":
        return Colour()
    return Colour(is_red=True, failed_tests=tuple(job.failed_tests))


def last_colours(run: Run, jobs: Sequence[JobResult]) -> dict[str, Colour]:
    """By `suite/job`. A pull request is compared with the mainline, and other work with whatever ran last."""
    aside = () if run.for_pull_request else run.provenance.off_mainline or ()
    with contextlib.suppress(UserError), open_store() as store:  # the report tells what is wrong with it
        return {
            f"{job.suite}/{job.name}": colour_of(entry)
            for job in jobs
            for entry in store.entries(subject_of(job), 1, but=run.id, mainline=job.suite not in aside)
        }
    return {}


def changes(run: Run, jobs: Sequence[JobResult], before: Mapping[str, Colour], passed: PassedTests) -> Iterator[str]:
    """Lines of `red` or `green`, a job, and perhaps a test. What a run left out or skipped is not green."""
    is_whole = not run.selection.partial
    for job in jobs:
        name = f"{job.suite}/{job.name}"
        old, new = before.get(name, Colour()), colour_of(job)
        if new.is_red and not old.is_red:
            yield f"red {name}"
        elif old.is_red and is_whole and not job.went_wrong:
            yield f"green {name}"
        if new.is_red:
            known = for_tests_of(in_force(run.quarantine), job.suite, job.name)
            fresh = sorted({*new.failed_tests} - {*old.failed_tests})
            yield from (f"red {name} {test}" for test in fresh if not any(names_test(it, test) for it in known))
        no_longer = {*old.failed_tests}.difference(job.failed_tests)
        if no_longer and is_whole and job.reason in (None, Reason.TESTS):
            yield from (f"green {name} {test}" for test in sorted(no_longer & passed(job)))
