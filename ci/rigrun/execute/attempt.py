"""One try at a job, and how it ended."""

from pathlib import Path

from msgspec import Struct, field

from rigrun.node import record
from rigrun.node.files import read_text, replace_text
from rigrun.node.status import USAGE, Status
from rigrun.plan.job import Job, digest
from rigrun.results import Problem


class Attempt(Struct, frozen=True, kw_only=True):
    job: str
    number: int
    tag: str  # marks its processes
    key: str  # changes when the job does
    folder: str  # relative to the run's
    is_batch: bool = field(default=False, name="on_slurm")  # it goes through the cluster's scheduler
    variant: str = ""  # changes with what other jobs made for it
    surroundings: str = ""  # changes with its tools, and the variables that it inherits
    share: float = 1  # of its one device
    has_record: bool = False  # those of release 0.1 have none

    def awaits_files(self, run_folder: Path, status: Status) -> bool:
        """Whether the run's copy of its folder lacks something that the shared disk had yet to show."""
        folder = run_folder / self.folder
        could_not_record = status.note and not (folder / record.FILE).exists()  # on a full disk; it is no pass then
        return (
            self.is_batch
            and self.has_record
            and status.is_final
            and not (could_not_record or record.is_whole(str(folder)))
        )


def attempt_folder(job: Job, number: int | str) -> str:
    return f"jobs/{job.folder}/{number}"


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
    is_collected: bool = True  # otherwise a resumption asks for it again
    left_behind: str = ""


def note_queued(folder: Path, reason: str) -> None:
    """Leaves the scheduler's reason for a wait where `invoke status` finds it."""
    if reason:
        (folder / "queued").write_text(reason)
    else:
        (folder / "queued").unlink(missing_ok=True)


def note_usage(folder: Path, text: str) -> None:
    """A copy of its supervisor's file, for as long as that is there."""
    if text:
        replace_text(f"{folder}/{USAGE}", text)
    else:
        (folder / USAGE).unlink(missing_ok=True)


def why_queued(folder: Path) -> str:
    return read_text(f"{folder}/queued")
