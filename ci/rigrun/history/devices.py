"""What history tells of devices: their hours, the jobs that waste most, and bad hardware."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from rigrun.history.entry import DeviceTime, Subject
from rigrun.history.store import Store, SuiteUsage
from rigrun.report.devices import HOUR
from rigrun.results import BadHardware, Run

_WASTEFUL_LISTED = 10


class Waste(Struct, frozen=True):
    """A job's runs in which its devices were sampled."""

    suite: str
    job: str
    hardware: str
    runs: int
    device_hours: float
    sampled_hours: float
    used_hours: float
    run: str  # the latest

    @property
    def idle_hours(self) -> float:
        return self.sampled_hours - self.used_hours


class Offender(BadHardware, frozen=True, kw_only=True):
    """As it was last named."""

    runs: int  # that named it
    first: float  # when those started
    last: float
    run: str  # the last


def device_use(store: Store, suites: Sequence[str], since: float) -> tuple[list[SuiteUsage], list[Waste]]:
    """By suite and hardware, and of the jobs that waste most."""
    times: dict[Subject, list[DeviceTime]] = defaultdict(list)
    latest = {}
    for subject, run, time in store.device_times(since):
        if not suites or subject.suite in suites:
            times[subject].append(time)
            latest[subject] = run
    jobs = []
    for subject, own in times.items():
        held, sampled, used = (sum(part) / HOUR for part in zip(*own, strict=True))
        jobs.append(Waste(*subject, len(own), held, sampled, used, latest[subject]))
    usage = [_with_use(row, jobs) for row in store.usage(since) if not suites or row.suite in suites]
    wasteful = sorted((job for job in jobs if job.idle_hours > 0), key=lambda job: -job.idle_hours)
    return usage, wasteful[:_WASTEFUL_LISTED]


def _with_use(row: SuiteUsage, jobs: Sequence[Waste]) -> SuiteUsage:
    if not (own := [job for job in jobs if (job.suite, job.hardware) == (row.suite, row.hardware)]):
        return row
    return replace(row, sampled_hours=sum(it.sampled_hours for it in own), used_hours=sum(it.used_hours for it in own))


def offenders(store: Store, suites: Sequence[str], since: float) -> list[Offender]:
    """The latest first."""
    named: dict[tuple[str, str, str | None], list[tuple[Run, BadHardware]]] = defaultdict(list)
    for run in store.runs_with_bad_hardware(since):
        for bad in run.bad_hardware if not suites or set(suites) & set(run.suites) else ():
            named[bad.cluster, bad.host, bad.device].append((run, bad))
    found = []
    for own in named.values():
        (first, _), (last, bad) = own[0], own[-1]
        found.append(Offender(**asdict(bad), runs=len(own), first=first.started, last=last.started, run=last.id))
    return sorted(found, key=lambda offender: -offender.last)
