"""report.json."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from rigrun.errors import UserError
from rigrun.judge.junit.read import Totals
from rigrun.results import BadHardware, JobResult, Provenance, Run, Selection

FORMAT = 1
UNKNOWN_HARDWARE = "unknown"


class FileProblem(Struct, frozen=True):
    file: str
    reason: str


class Place(Struct, frozen=True, order=True, gc=False):
    """Where a case ran. A loose JUnit file gives only the suite."""

    suite: str
    hardware: str = UNKNOWN_HARDWARE
    job: str = ""


class Rate(Struct, frozen=True):
    success_rate: float | None
    totals: Totals


class Cell(Rate, frozen=True):
    suite: str
    hardware: str


class Test(Struct, frozen=True, gc=False):
    name: str
    place: Place
    seconds: float
    message: str = ""


class FailureGroup(Struct):
    """The cases that went wrong for one cause."""

    id: str
    kind: str  # a job's reason, or a test's type of failure
    message: str
    lines: list[str]  # of the first case
    count: int
    tests: list[Test]  # the first few


class Quarantined(Struct, frozen=True):
    """An entry of the quarantine, and how what it names has fared."""

    test: str
    job: str
    reason: str
    until: str
    state: Literal["failing", "passing", "expired", "not run"]
    failed: int
    passed: int
    tests: list[Test]  # the first few failures that it covers
    passing_runs: int = 0  # in a row, with this one


class Report(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    ok: bool
    rehearsal: bool  # true if any part is one
    success_rate: float | None
    min_rate: float | None = None
    totals: Totals
    why_not_ok: list[str] = []
    unreadable: list[FileProblem] = []
    incomplete: list[FileProblem] = []  # readable, but with signs that tests are missing
    by_suite: dict[str, Rate] = {}
    by_hardware: dict[str, Rate] = {}
    grid: list[Cell] = []
    failures: list[FailureGroup] = []
    quarantined: int = 0  # of the cases that went wrong; they are not among `failures`
    quarantine: list[Quarantined] = []
    flaky_tests: list[Test] = []
    slowest: list[Test] = []
    bad_hardware: list[BadHardware] = []
    jobs: list[JobResult] = []
    runs: list[Run] = []
    selection: Selection | None = None  # these two repeat the run's, when there is exactly one
    provenance: Provenance | None = None

    @property
    def is_merged(self) -> bool:
        """By `invoke report`, whose jobs' logs are in other folders."""
        elsewhere = any(job.log and not job.log.startswith("jobs/") for job in self.jobs)
        return len(self.runs) != 1 or elsewhere or self.min_rate is not None


def success_rate(totals: Totals) -> float | None:
    counted = totals.passed + totals.wrong
    return totals.passed / counted if counted else None


def hardware_label(job: JobResult) -> str:
    return with_rehearsal_mark(job.hardware, job.rehearsal)


def with_rehearsal_mark(hardware: str, rehearsal: bool) -> str:
    """A rehearsal never counts towards the hardware that it ran on, or stands in for."""
    return (hardware or UNKNOWN_HARDWARE) + (" (rehearsal)" if rehearsal else "")


def read_report(folder: Path) -> Report:
    path = folder / "report.json"
    try:
        return decode_report(path.read_bytes(), str(path))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None


def decode_report(content: bytes, path: str) -> Report:
    try:
        report = msgspec.json.decode(content, type=Report)
    except ValueError as error:
        raise UserError(f"{path} is not a report of rigrun's: {error}.") from None
    if report.format != FORMAT:
        raise UserError(f"{path} has format {report.format}, and this rigrun reads format {FORMAT}. Upgrade rigrun.")
    return report
