"""What history keeps of a job's result, and of which results."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rigrun import results
from rigrun.report.devices import ran_on
from rigrun.report.model import hardware_label
from rigrun.results import TESTS_RUN, Check, JobResult, Reason, Run, Status


class Subject(NamedTuple):
    """A job on one kind of hardware."""

    suite: str
    job: str
    hardware: str


class DeviceTime(NamedTuple):
    """In seconds, times devices."""

    held: float
    sampled: float
    used: float


class Entry(Struct, frozen=True, omit_defaults=True, gc=False):
    """What history keeps of a job's result. Tests that it does not name passed."""

    run: str
    status: Status
    reason: str | None = None
    key: str = ""
    flaky: bool = False
    metrics: dict[str, float] = {}
    checks: dict[str, Check] = {}
    failed_tests: tuple[str, ...] = ()
    flaky_tests: tuple[str, ...] = ()
    image: str = ""
    test_count: Check | None = None
    tests: int = 0  # that ran, if later runs may be held to that number
    is_uncounted: bool = False  # it may have more tests than that
    device_time: DeviceTime | None = None  # if its devices were sampled
    usage: results.Usage | None = None  # without its samples
    disturbed: str = ""  # it then keeps no metrics, so that nothing can be learned from them
    on_bad_hardware: bool = False  # it went wrong there
    quarantined: bool = False

    @property
    def all_checks(self) -> dict[str, Check]:
        return self.checks | ({TESTS_RUN: self.test_count} if self.test_count else {})


def subject_of(job: JobResult) -> Subject:
    return Subject(job.suite, job.shard_of or job.name, hardware_label(job))


def was_tried(job: JobResult) -> bool:
    return job.status != "skipped" and job.reason not in (Reason.BLOCKED, Reason.CANCELLED)


def suites_aside(run: Run) -> set[str]:
    """Only runs of pins and of the mainline may move a baseline."""
    if run.for_pull_request:
        return set(run.suites)
    if run.provenance.off_mainline is not None:
        return set(run.provenance.off_mainline)
    # Release 0.1 did not record it, so a branch that was asked for goes by its name.
    return {
        source.suite
        for source in run.provenance.sources
        if source.origin not in ("pin", "branch")
        or (source.name in run.selection.sources and source.origin == "branch" and source.ref not in ("main", "master"))
    }


def entry_of(run: Run, job: JobResult) -> Entry:
    checks = {name: replace(check, past=(), past_runs=()) for name, check in job.checks.items()}
    tests = tuple(job.failed_tests), job.flaky_tests
    entry = Entry(run.id, job.status, job.reason, job.key, job.flaky, job.metrics, checks, *tests)
    entry = replace(entry, quarantined=bool(job.quarantined))
    entry = _with_devices(replace(entry, image=job.image_id, test_count=job.test_count), run, job)
    if job.test_count and not job.test_count.regressed and not run.selection.only:
        return replace(entry, tests=job.tests)
    return replace(entry, is_uncounted=bool(job.tests or run.selection.only or run.selection.arguments))


def _with_devices(entry: Entry, run: Run, job: JobResult) -> Entry:
    time = DeviceTime(job.device_seconds, job.sampled_seconds, job.used_seconds)
    return replace(
        replace(entry, metrics={}, checks={}) if job.disturbed else entry,
        device_time=time if time.sampled else None,
        usage=job.usage and replace(job.usage, samples=[]),
        disturbed=job.disturbed,
        on_bad_hardware=job.went_wrong and any(ran_on(job, bad) for bad in run.bad_hardware),
    )
