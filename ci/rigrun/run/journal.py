"""A run's append-only record, written before acting. Status, resume, cancel and the report all read this."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt
from rigrun.execute.launch import Need
from rigrun.execute.lifecycle import RunOnHost
from rigrun.execute.site import Site
from rigrun.history.baselines import Baselines
from rigrun.hosts.host import Host
from rigrun.load.cluster import Cluster
from rigrun.node.files import needing_locks
from rigrun.node.record import Record, read_record
from rigrun.plan.job import Job
from rigrun.results import JOURNAL, JobResult, Provenance, Reason, Run
from rigrun.run.hardware import Hardware
from rigrun.run.request import Request
from rigrun.run.secrets import secrets_by_cluster

FORMAT = 1
_BALLAST = 16 << 20
_NO_FLAKES = (Reason.REGRESSION, Reason.TESTS_VANISHED, Reason.WROTE_TO_INPUT)  # they may pass once that is put right


class Destination(Struct, frozen=True, kw_only=True):
    """Enough to reach a run's jobs when the clusters file has changed or gone."""

    cluster: Cluster
    root: str
    hardware: str


class Notice(Struct, frozen=True):
    """A suite's `notify`."""

    command: str
    folder: str
    secrets: tuple[str, ...] = ()  # the variables whose values its output must not show


class Event(Struct, frozen=True, kw_only=True, tag_field="event", tag=str.lower):
    pass


class Planned(Event, frozen=True, kw_only=True):
    """Opens the run, and opens it again for each resumption."""

    format: int = FORMAT
    run: Run
    request: Request
    runner: tuple[str, int]  # host and pid
    destinations: dict[str, Destination]
    code: dict[str, str]  # by suite
    notices: dict[str, Notice] = {}  # likewise
    jobs: list[Job]
    is_own_pull_request: bool = False  # CI says that its branch is in the repository itself
    history: Baselines = field(default=Baselines(), name="past")

    def hardware_of(self, job: Job) -> str:
        return "cpu" if job.rehearsal else self.destinations[job.cluster].hardware


class Staged(Event, frozen=True, kw_only=True):
    provenance: Provenance
    kept: list[str]  # jobs whose earlier pass, or regression, still holds


class Outdated(Event, frozen=True, kw_only=True):
    """Their tools or paths have changed since they ran, so neither a pass nor a failure of theirs says anything."""

    jobs: list[str]


class Launched(Event, frozen=True, kw_only=True):
    attempt: Attempt


class Judged(Event, frozen=True, kw_only=True):
    job: str
    result: JobResult
    again: bool = False  # another attempt follows
    is_collected: bool = True  # otherwise its cluster was out of reach, and a resumption asks again


class RegressionSuspected(Event, frozen=True, kw_only=True, tag="doubted"):
    """A metric was outside its band, so another attempt follows. It is no retry."""

    job: str
    result: JobResult


class Detached(Event, frozen=True, kw_only=True):
    """From now on the clusters start attempts, which are journaled only when someone attaches or cancels."""

    name: str  # of their logs


class Attached(Event, frozen=True, kw_only=True):
    runner: tuple[str, int]


class Closed(Event, frozen=True, kw_only=True):
    time: float


AnyEvent = Planned | Outdated | Staged | Launched | Judged | RegressionSuspected | Detached | Attached | Closed


class State:
    """What the events so far add up to."""

    planned: Planned
    run: Run
    runner: tuple[str, int] | None  # None once it has detached

    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        self.results: dict[str, JobResult] = {}
        self.latest: dict[str, Attempt] = {}
        self.open: dict[str, Attempt] = {}
        self.passed: dict[str, JobResult] = {}  # by each job's latest attempt, before a resumption too
        self.retried: Counter[tuple[str, str]] = Counter()  # by job and status
        self.suspected: dict[str, list[JobResult]] = {}
        self.last_results: dict[str, JobResult] = {}  # of any attempt
        self.hardware = Hardware()
        self.crowded: set[str] = set()  # jobs that others on their device got in the way of
        self.secrets: dict[str, dict[str, str]] = {}  # by cluster; never stored
        self.regressed: dict[str, JobResult] = {}  # like `passed`
        self.failed_before: set[str] = set()  # with nothing changed since
        self._uncollected: set[str] = set()
        self.launches = 0
        self.detached = ""  # until it is closed

    def apply(self, event: AnyEvent) -> None:
        if isinstance(event, Judged | RegressionSuspected):
            self.open.pop(event.job, None)
            self.last_results[event.job] = event.result
            self.hardware.note(event.job, event.result, is_repeated=not isinstance(event, Judged) or event.again)
        match event:
            case Launched(attempt=attempt):
                self._launch(attempt)
            case RegressionSuspected(job=job, result=result):
                self.suspected.setdefault(job, []).append(result)
            case Judged():
                self._judge(event)
            case Planned():
                self.planned, self.run, self.runner, self.results = event, event.run, event.runner, {}
                self.jobs |= {job.id: job for job in event.jobs}
                self.secrets = secrets_by_cluster(event.jobs)
                self.open |= {job: self.latest[job] for job in self._uncollected}
                self._uncollected = set()
                self.failed_before -= {job.id for job in event.jobs if job.after}  # what they follow may end otherwise
            case Outdated(jobs=jobs):
                self.failed_before -= set(jobs)
                self.passed = {job: self.passed[job] for job in self.passed.keys() - jobs}
            case Staged():
                self.run = replace(self.run, provenance=event.provenance)
                self.results |= {job: self.passed.get(job) or self.regressed[job] for job in event.kept}
            case Detached():
                self.detached, self.runner = event.name, None
            case Attached():
                self.runner = event.runner
            case Closed():
                self.run, self.detached = replace(self.run, ended=event.time), ""

    def _launch(self, attempt: Attempt) -> None:
        job, before = attempt.job, self.latest.get(attempt.job, attempt)
        self.launches += 1
        if before.key != attempt.key:
            self.suspected.pop(job, None)
            self._forget_retries(job)
            self.hardware.forget(job)
        if before.key != attempt.key or (before.has_record and before.variant != attempt.variant):
            self.failed_before.discard(job)
        self.latest[job] = self.open[job] = attempt
        self.passed.pop(job, None)
        self.regressed.pop(job, None)

    def _judge(self, event: Judged) -> None:
        job, result = event.job, event.result
        if result.status == "failed" and result.reason not in _NO_FLAKES:
            self.failed_before.add(job)
        if result.disturbed:
            self.crowded.add(job)
        if event.again:
            self.retried[job, result.status] += 1
            return
        self.results[job] = result
        self._forget_retries(job)
        if not event.is_collected:
            self._uncollected.add(job)
        if result.status == "passed":
            self.passed[job] = result
        elif result.reason is Reason.REGRESSION:
            self.regressed[job] = result
        if result.checks and result.status != "errored":  # values that were never cleared or confirmed still count
            self.suspected.pop(job, None)

    def _forget_retries(self, job: str) -> None:
        for status in ("failed", "errored"):
            self.retried.pop((job, status), None)

    @property
    def may_be_fork(self) -> bool:
        sources = self.run.provenance.sources + self.run.provenance.baseline
        has_request = any(source.origin == "pull-request" for source in sources)
        return (self.run.for_pull_request or has_request) and not self.planned.is_own_pull_request

    def next_number(self, job: Job) -> int:
        return self.latest[job.id].number + 1 if job.id in self.latest else 1

    def blank_result(self, job: Job) -> JobResult:
        """Says which job this is, and that nothing is known of it."""
        last = self.last_results.get(job.id)
        return JobResult(
            suite=job.suite,
            name=job.name,
            status="errored",
            setup=job.is_setup,
            matrix=job.matrix,
            rehearsal=job.rehearsal,
            hardware=self.planned.hardware_of(job),
            cluster=job.cluster,
            rerun=self.planned.request.command_for(
                job.suite,
                job.whole_name,
                rehearsal=job.rehearsal,
                has_runner=bool(job.spec.runner),
                is_compared=bool(job.baseline),
            )
            * (not job.is_baseline),
            run=self.run.id,
            shard_of=job.shard.of if job.shard else "",
            device_seconds=last.device_seconds if last else 0.0,
            sampled_seconds=last.sampled_seconds if last else 0.0,
            used_seconds=last.used_seconds if last else 0.0,
        )


def places_of(state: State) -> dict[str, RunOnHost]:
    return {
        name: RunOnHost(Host(name, destination.cluster), destination.root, state.run.id)
        for name, destination in state.planned.destinations.items()
    }


def read_state(folder: Path) -> State:
    state = State()
    decoder = msgspec.json.Decoder(AnyEvent)
    try:
        with (folder / JOURNAL).open("rb") as file:
            for number, line in enumerate(file, 1):  # noqa: B007
                if line.endswith(b"\n"):  # a crash may have cut the last line short
                    _check_format(line, folder)
                    state.apply(decoder.decode(line))
    except OSError as error:
        raise UserError(f"{folder} is not a run's folder: cannot read its {JOURNAL} ({error.strerror}).") from None
    except msgspec.DecodeError as error:
        raise UserError(f"{folder / JOURNAL}:{number} is damaged: {error}.") from None
    if not hasattr(state, "planned"):
        raise UserError(f"the run in {folder} ended before it had a plan. Remove the folder, and start a new run.")
    return state


class _Header(Struct):
    format: int = FORMAT


def _check_format(line: bytes, folder: Path) -> None:
    """Before the rest of the line, which another format may lay out differently."""
    if b'"format"' in line and (found := msgspec.json.decode(line, type=_Header).format) != FORMAT:
        raise UserError(f"{folder / JOURNAL} has format {found}, but this rigrun reads format {FORMAT}. Upgrade it.")


def is_live(folder: Path) -> bool:
    with (folder / JOURNAL).open("rb") as file:
        return not _lock(folder, file.fileno(), fcntl.LOCK_SH)


def _lock(folder: Path, descriptor: int, kind: int) -> bool:
    try:
        with needing_locks(folder, "--out"):
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Journal:
    """The one writer of a run's folder. Its lock tells others that the run is live."""

    def __init__(self, folder: Path, patience: float = 0.3) -> None:
        self.folder = folder
        self._descriptor = os.open(folder / JOURNAL, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        deadline = time.monotonic() + patience
        while not _lock(folder, self._descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise UserError(f"the run in {folder} is still going. See `invoke status --run {folder}`.")
            time.sleep(0.02)
        # Room for the report, which `make_room` gives back if the disk fills up.
        self._ballast = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        with contextlib.suppress(OSError):
            os.posix_fallocate(self._ballast.fileno(), 0, min(shutil.disk_usage(folder).free // 4, _BALLAST))
        self.reload()

    def make_room(self) -> None:
        self._ballast.close()

    def record_of(self, job: Job) -> Record:
        return read_record(self.folder / self.state.latest[job.id].folder)

    def need(self, job: Job, site: Site) -> Need:
        """Where a job that has passed left its work and files."""
        work, attempt = self.record_of(job).work, self.state.latest[job.id]
        return Need(job, work, f"{work if job.spec.cache else site.run.folder_of(attempt, self.folder)}/files")

    def reload(self) -> None:
        """After an interruption, the file is the truth."""
        whole = (self.folder / JOURNAL).read_bytes().rfind(b"\n") + 1
        os.ftruncate(self._descriptor, whole)
        self.state = read_state(self.folder) if whole else State()

    def record(self, event: AnyEvent) -> None:
        line = msgspec.json.encode(event) + b"\n"
        while line:
            try:
                line = line[os.write(self._descriptor, line) :]
            except OSError:
                if self._ballast.closed:
                    raise
                self.make_room()
        self.state.apply(event)

    def close(self) -> None:
        self.make_room()
        os.close(self._descriptor)
