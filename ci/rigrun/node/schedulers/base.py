"""What a scheduler's module provides."""

from __future__ import annotations

from enum import Enum
from typing import Callable, Mapping, NamedTuple, Protocol, Sequence

from rigrun.node.accelerators.base import Accelerator
from rigrun.node.allocation import Allocation, Size
from rigrun.node.errors import NodeError
from rigrun.node.files import describe_error
from rigrun.node.job import Job, Run
from rigrun.node.reasons import Fault, Reason


class UnavailableError(NodeError):
    """The scheduler does not answer, or takes no job just now. What was asked may have been done all the same."""


class LimitError(UnavailableError):
    """The user has as many jobs of this kind queued as the site allows."""


class RefusedError(NodeError):
    """The scheduler will never take this job."""


def refusal(error: RefusedError | OSError) -> Fault:
    if isinstance(error, RefusedError):
        return Fault(Reason.SUBMIT, str(error))
    return Fault(Reason.SETUP, f"it could not be started: {describe_error(error)}")


class Phase(Enum):
    QUEUED = "queued"
    RUNNING = "running"
    ENDED = "ended"
    ABSENT = "absent"  # the scheduler answers, and does not know it
    UNKNOWN = "unknown"


class PollResult(NamedTuple):
    phase: Phase
    detail: str = ""  # why it waits, or what the scheduler says of its end
    fault: Fault | None = None  # the scheduler ended it
    has_failed: bool = False  # by its exit status
    ran_here: bool = False  # so its status file cannot be late
    has_submitted: bool = False  # jobs of its own, which have not ended
    nodes: str = ""  # if it had several
    is_ending: bool = False  # it still runs, but may have been signalled


class Grant(NamedTuple):
    """What a shared allocation has on one node."""

    id: str
    size: Size
    seconds: float  # that are left
    is_whole: bool  # no other job has a part of the node


class Pace(NamedTuple):
    """Seconds between polls."""

    shortest: float  # after a submission
    longest: float  # while nothing changes
    sustained: float = 0.0  # on average, however many jobs end


class Queue(NamedTuple):
    """Where jobs go unless they say otherwise."""

    name: str = ""
    summary: str = ""
    devices: int = 0  # the most that one of its nodes has


class Scheduler(Protocol):
    PROGRAMS: Sequence[str]  # that must be on PATH
    VARIABLES: Sequence[str]  # patterns of those that it sets for a job
    PACE: Pace

    def check(self, usual: Allocation, jobs: Mapping[str, Allocation]) -> Queue:
        """Raises if it could never run one of these jobs."""

    def submit(self, job: Job, supervise: Callable[[], int], on_exit: Callable[[], None]) -> None:
        """Has `job.sh` run with the attempt's folder as its argument, or else calls `supervise` in a new process."""

    def poll(self, folders: Mapping[str, str]) -> dict[str, PollResult]:
        """Of many attempts at once, each given by its tag and its folder."""


class BatchScheduler(Scheduler, Protocol):
    """Its jobs are no processes of this host, and any attempt may submit more of them."""

    def cancel(self, run: Run, tag_prefix: str, patience: float) -> list[str]:
        """Ends these attempts' jobs and what they submitted, and names what is still there after `patience` seconds."""

    def avoid(self, nodes: Sequence[str]) -> None:
        """Keeps the jobs that are queued off these nodes, as far as others are left."""

    def avoidable(self, asked: Allocation, nodes: Sequence[str]) -> list[str]:
        """As many of them, from the first, as leave it enough nodes that work."""

    def limits(self, asked: Allocation) -> tuple[Size, float]:
        """The most that a shared allocation like this one can have of a node, and the longest that it can last."""

    def submit_shared(self, worker: Job, slot: int) -> None:
        """As `submit`. Inside the user's allocation, `slot` chooses the node."""

    def grant(self, asked: Allocation, env: Mapping[str, str]) -> Grant:
        """From a worker's variables."""

    def narrow(self, asked: Allocation, env: Mapping[str, str]) -> dict[str, str]:
        """A worker's variables, as one of its jobs should see them."""

    def whereabouts(self, env: Mapping[str, str]) -> tuple[str, list[str]]:
        """From a job's variables: its node's name, and its devices as the node numbers them, if that is known."""

    def seconds_left(self, env: Mapping[str, str]) -> float:
        """From a job's variables: until its allocation ends. Infinite if that is unknown."""

    def clean_steps(self, job: Job, env: Mapping[str, str], vendor: Accelerator | None) -> dict[str, str]:
        """Variables with which the tasks that a job starts get its devices alone, in its vendor's variables."""

    def attached(self, job: Job) -> list[str]:
        """Queues for the job's allocation, and runs the words that follow there, with the caller's input and output."""

    def on_each_node(self, nodes: int) -> list[str]:
        """Inside a job, runs the words that follow once on each node. All get its input, and die if one fails."""

    def rank_of(self, env: Mapping[str, str]) -> int:
        """From the variables of one of those. The job's own node is 0."""

    def environment(self, job: Job) -> dict[str, str]:
        """What a job inherits from this process, without the marks of an allocation that we may be inside."""

    def trace(self, job: Job, env: Mapping[str, str]) -> dict[str, str]:
        """Prepares to know what a command with these variables submits. Returns more variables for it."""

    def cancel_submitted(self, job: Job, patience: float) -> list[str]:
        """As `cancel`, for a supervisor: its own job stays."""
