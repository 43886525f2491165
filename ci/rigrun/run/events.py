"""The lines of a run's journal."""

from msgspec import Struct, field

from rigrun.execute.attempt import Attempt
from rigrun.history.baselines import Baselines
from rigrun.load.cluster import Cluster
from rigrun.plan.job import Job
from rigrun.results import JobResult, Provenance, Run
from rigrun.run.request import Request

FORMAT = 1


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
