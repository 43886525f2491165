"""One try at a job, and how it ended."""

from pathlib import Path

from msgspec import Struct

from rigrun.plan.job import digest
from rigrun.results import Problem

_UNFINISHED = ("waiting", "running")


class Attempt(Struct, frozen=True, kw_only=True):
    job: str
    number: int
    tag: str  # marks its processes
    key: str  # changes when the job does
    folder: str  # relative to the run's
    on_slurm: bool = False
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


ANY_SERIAL = "???????"


class Status(Struct, frozen=True, kw_only=True):
    """What a job's script last recorded. `state` is `waiting`, `running`, or the way it ended."""

    state: str = "waiting"
    code: int | None = None
    started: float | None = None
    seconds: float = 0.0
    pid: int | None = None
    host: str = ""
    devices: tuple[str, ...] = ()

    @property
    def is_final(self) -> bool:
        return self.state not in _UNFINISHED


def read_status(folder: Path) -> Status:
    try:
        return parse_status((folder / "status").read_text(errors="replace"))
    except OSError:
        return Status()


def parse_status(text: str) -> Status:
    """A line counts only once it is whole."""
    try:
        records = [line.split("\t") for line in text.split("\n")[:-1]]
        times = {record[0]: float(record[2].replace(",", ".")) for record in records}
        state, code, _, pid, host, devices = records[-1]
        started = times.get("running", times[state])
        return Status(
            state=state,
            code=int(code) if code else None,
            started=started,
            seconds=round(max(0.0, times[state] - started), 3),
            pid=int(pid),
            host=host,
            devices=tuple(devices.split(",")) if devices else (),
        )
    except (IndexError, ValueError):
        return Status()


class Ending(Struct, frozen=True, kw_only=True):
    attempt: Attempt
    status: Status
    fault: Problem | None = None  # what the launcher saw, which overrules the status
    retries: int = 0  # that the cluster grants for a fault of its own
    was_seen_going: bool = False  # so an adopted attempt ended after the resumption, whatever the clocks say


def note_queued(folder: Path, reason: str) -> None:
    """Leaves Slurm's reason for a wait where `invoke status` finds it."""
    if reason:
        (folder / "queued").write_text(reason)
    else:
        (folder / "queued").unlink(missing_ok=True)


def why_queued(folder: Path) -> str | None:
    try:
        return (folder / "queued").read_text()
    except OSError:
        return None
