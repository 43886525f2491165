"""What a run found out. The journal, the report and history all store these values."""

import re
from datetime import UTC, date, datetime
from typing import Literal

from msgspec import Struct

from rigrun.node.reasons import Reason as Reason

JOURNAL = "journal.jsonl"  # marks a folder as a run's, from its first moment

Status = Literal["passed", "failed", "errored", "skipped"]
Curve = list[tuple[float, float]]
Mark = Literal["new", "known", "flaky"]  # what history says of a failure
Verdict = Literal["regression", "no-regression", "better", "inconclusive"]  # of `--against`
GATED_FROM = 8  # earlier runs that a series needs
TESTS_RUN = "tests-run"  # how `invoke accept` and its file name a job's number of tests


class Problem(Struct, frozen=True):
    """Why something did not pass: one word, a sentence, and the log lines that decided it."""

    reason: Reason
    message: str
    lines: tuple[str, ...] = ()


class Check(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A metric beside its history."""

    better: Literal["higher", "lower"]
    runs: int  # that it was learned from
    level: float | None = None  # None: it is not gated yet
    margin: float = 0.0  # of the noise band, on each side of the level
    settled: bool = False  # later runs take this level over
    accepted: tuple[float, str] | None = None  # the acceptance in force: its level, and the run that it was for
    past: tuple[float, ...] = ()  # oldest first
    past_runs: tuple[tuple[float, str], ...] = ()  # for each of those, when its run started, and its commits
    samples: tuple[float, ...] = ()  # of this run, one for each attempt that measured it
    regressed: bool = False
    regressed_in: str = ""  # an earlier run of the same code

    @property
    def mean(self) -> float:
        return sum(self.samples) / len(self.samples)


class Difference(Struct, frozen=True, kw_only=True):
    """A metric beside its baseline's. The change and its interval are fractions of the baseline's mean."""

    better: Literal["higher", "lower"]
    verdict: Verdict
    change: float
    low: float
    high: float
    pairs: tuple[tuple[float, float], ...]  # the baseline's value, and the candidate's


class Usage(Struct, frozen=True, kw_only=True):
    """Of an attempt's devices, while its command ran. None is unknown."""

    utilization: float | None = None  # the mean over time and devices, in percent
    peak_mem_gib: float | None = None  # of the fullest device
    energy_wh: float | None = None  # of all; on a shared device, the job's share
    peak_celsius: float | None = None
    throttled: bool | None = None  # by heat
    # At most 60: seconds since its start, then utilization, GiB, watts and degrees. Watts are a sum over its devices.
    samples: list[tuple[float, float | None, float | None, float | None, float | None]] = []


class Compilations(Struct, frozen=True, kw_only=True):
    """Those that ccache could have answered."""

    hits: int
    misses: int


class BadHardware(Struct, frozen=True, kw_only=True):
    cluster: str
    host: str
    device: str | None  # None for a whole node
    why: str
    exclude: str  # the entry for its cluster's `exclude`


class KnownBad(Struct, frozen=True, kw_only=True):
    """An entry of the quarantine."""

    test: str = ""  # patterns; with both, it is that test in that job
    job: str = ""
    reason: str
    until: str  # its last day, in UTC

    def __post_init__(self) -> None:
        if not (self.test + self.job).strip("*?./:[] "):
            raise ValueError("an entry names a 'test' or a 'job', by more than wildcards.")
        if not self.reason.strip():
            raise ValueError("an entry needs a 'reason', in words.")
        if not (re.fullmatch(r"\d{4}-\d\d-\d\d", self.until) and date.fromisoformat(self.until)):
            raise ValueError(f"'until' takes a day such as 2027-03-01, not '{self.until}'.")

    @property
    def has_expired(self) -> bool:
        return self.until < datetime.now(UTC).date().isoformat()


class JobResult(Struct, frozen=True, kw_only=True):
    suite: str
    name: str
    status: Status
    reason: Reason | None = None
    message: str = ""
    lines: tuple[str, ...] = ()
    attempts: int = 0
    flaky: bool = False  # passed after an attempt that failed through its own fault
    cached: bool = False
    setup: bool = False  # the engine's own step, such as building a venv
    seconds: float = 0.0
    started: float | None = None  # of the last attempt, in seconds since the epoch
    metrics: dict[str, float] = {}
    curves: dict[str, Curve] = {}  # (step, value) points, such as the loss
    matrix: dict[str, str] = {}
    rehearsal: bool = False
    hardware: str = ""
    cluster: str = ""
    host: str = ""
    node: str = ""  # as its batch scheduler calls the host
    devices: tuple[str, ...] = ()
    log: str | None = None  # paths are relative to the run's folder
    files: str | None = None
    junit: tuple[str, ...] = ()
    rerun: str = ""  # the command that runs this job alone
    run: str = ""  # the run's id
    key: str = ""  # changes when its command, sources or environment do
    device_seconds: float = 0.0  # of all its attempts
    checks: dict[str, Check] = {}  # by metric
    differences: dict[str, Difference] = {}  # by metric
    mark: Mark | None = None
    failed_tests: dict[str, Mark | None] = {}
    flaky_tests: tuple[str, ...] = ()
    quarantined: tuple[KnownBad, ...] = ()  # the entries that cover all that went wrong in it
    also_failed: Reason | None = None  # in a step after its failed command
    unfinished: str = ""  # why its failed tests may not be all that is wrong
    tests: int = 0  # that ran
    test_count: Check | None = None  # that number beside its history
    image_id: str = ""
    image_digest: str = ""  # by which a registry serves it
    usage: Usage | None = None
    ccache: Compilations | None = None
    sampled_seconds: float = 0.0  # the part of `device_seconds` whose utilization is known
    used_seconds: float = 0.0  # that part, weighted by its utilization
    disturbed: str = ""  # why its measurements say nothing of the code
    faults: dict[str, str] = {}  # by device of its host: what the vendor's tool found wrong
    left_behind: str = ""  # which of its files stayed on the cluster, and where
    shard_of: str = ""  # the name of the whole job

    @property
    def went_wrong(self) -> bool:
        return self.status in ("failed", "errored")

    @property
    def awaited_failed_need(self) -> bool:
        """Other jobs are blocked by what happened to the whole run, or to their inputs."""
        return self.reason is Reason.BLOCKED and self.message.startswith("it needs ")


class Selection(Struct, frozen=True, kw_only=True):
    """What made a run less than, or other than, its suites as pinned."""

    only: tuple[str, ...] = ()
    sources: dict[str, str] = {}
    arguments: tuple[str, ...] = ()
    install_only: bool = False
    last_failed: bool = False
    partial: bool = False  # it left tests out, so history learns nothing from it
    against: str | None = None

    @property
    def is_whole(self) -> bool:
        return not (self.only or self.arguments or self.install_only or self.last_failed or self.partial)


class Checkout(Struct, frozen=True, kw_only=True):
    """A working tree of the launching machine."""

    folder: str
    commit: str | None
    changed: int  # files that differ from the commit


class SourceRecord(Struct, frozen=True, kw_only=True):
    suite: str
    name: str
    url: str
    commit: str | None  # None for a folder that is not a git repository
    origin: Literal["pin", "branch", "ref", "pull-request", "working-tree"]
    ref: str | None = None
    changes: tuple[str, ...] = ()  # paths that differ from the commit
    head: str | None = None  # of a pull request; `commit` is its merge with `base`
    base: str | None = None
    tree: str = ""  # its name in the launching machine's cache
    base_tree: str | None = None  # likewise, of the suite's own folder that a working tree stands in for
    held_in: Checkout | None = None  # the repository around a plain folder
    untested: Checkout | None = None  # the working tree that the run was started in, if it is this source and differs
    mounts: tuple[str, ...] = ()  # inside its folder, and so left out


class HostRecord(Struct, frozen=True, kw_only=True):
    cluster: str
    host: str
    system: str
    hardware: str
    devices: tuple[str, ...] = ()
    toolkit: dict[str, str] = {}  # the variables of its vendor's toolkit that jobs were given


class Provenance(Struct, frozen=True, kw_only=True):
    rigrun: str = ""
    sources: tuple[SourceRecord, ...] = ()
    baseline: tuple[SourceRecord, ...] = ()  # the sources that differ in what `--against` compares with
    hosts: tuple[HostRecord, ...] = ()
    packages: dict[str, dict[str, str]] = {}  # "suite/venv" -> package -> version
    off_mainline: dict[str, str] | None = None  # by suite: why history learns nothing from it. None from release 0.1


class Layout(Struct, frozen=True, kw_only=True):
    """Where `invoke publish` puts a suite's run, and which of its files. docs/publish.md describes the keys."""

    folder: str = "%Y-%m-%d/{suite}/{run}"
    files: tuple[str, ...] = ("*.json", "*.csv", "*.log", "version.txt")
    as_is: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for path in (self.folder, *self.files, *self.as_is):
            if not path.isprintable() or re.search(r"/\.{0,2}/|[^/]\*\*|\*\*[^/]", f"/{path}/"):
                raise ValueError(f"'{path}' must be a plain relative path such as a/b, with any '**' between slashes.")
        if re.search("[{}]", re.sub(r"\{(suite|hardware|run)\}", "", self.folder)):
            raise ValueError("'folder' can hold {suite}, {hardware}, {run}, and codes for the date such as %Y.")


class Run(Struct, frozen=True, kw_only=True):
    """One run, apart from its jobs."""

    id: str
    suites: tuple[str, ...]
    rehearsal: bool
    started: float
    ended: float | None = None
    for_pull_request: bool = False
    selection: Selection = Selection()
    provenance: Provenance = Provenance()
    layouts: dict[str, Layout] = {}  # by suite, for those that state one
    bad_hardware: tuple[BadHardware, ...] = ()
    quarantine: tuple[KnownBad, ...] = ()
    unrecorded: str = ""  # why history could not take it

    def commits(self, suite: str) -> dict[str, str]:
        """By source."""
        sources = (source for source in self.provenance.sources if source.suite == suite)
        return {it.name: commit for it in sources if (commit := it.commit or (it.held_in and it.held_in.commit))}
