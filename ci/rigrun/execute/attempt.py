"""One try at a job, and how it ended."""

from pathlib import Path

from msgspec import Struct, field

from rigrun.node.files import read_text
from rigrun.node.status import Status
from rigrun.plan.job import digest
from rigrun.results import Problem


class Attempt(Struct, frozen=True, kw_only=True):
    job: str
    number: int
    tag: str  # marks its processes
    key: str  # changes when the job does
    folder: str  # relative to the run's
    is_batch: bool = field(default=False, name="on_slurm")  # it goes through the cluster's scheduler
    variant: str = ""  # changes with what uncached jobs made for it, or for a job before it

    @property
    def entry(self) -> str:
        """The name of its cache entry, if its job is cached."""
        return digest([self.key, self.variant]) if self.variant else self.key


def run_tag(run_id: str) -> str:
    """The start of every tag in a run, so that its id is enough to find its processes."""
    return str(10**9 + int(digest(run_id), 16) % (8 * 10**9))


def attempt_tag(run_id: str, serial: int) -> str:
    return f"{run_tag(run_id)}{serial:07}"


class AttemptResult(Struct, frozen=True, kw_only=True):
    attempt: Attempt
    status: Status
    fault: Problem | None = None  # what was seen from outside, which overrules the status
    was_seen_running: bool = False  # so an adopted attempt ended after the resumption, whatever the clocks say


def note_queued(folder: Path, reason: str) -> None:
    """Leaves the scheduler's reason for a wait where `invoke status` finds it."""
    if reason:
        (folder / "queued").write_text(reason)
    else:
        (folder / "queued").unlink(missing_ok=True)


def why_queued(folder: Path) -> str:
    return read_text(f"{folder}/queued")
