"""Shows the status of a run and its jobs."""

import shlex
from collections import Counter
from pathlib import Path

from msgspec import Struct

from rigrun.console.text import REHEARSAL, say, short, span
from rigrun.console.usage import LiveUsage

DETACHED, AWAITING_ATTACH = "detached", "awaiting attach"


class JobStatus(Struct, frozen=True):
    suite: str
    name: str
    status: str
    seconds: float = 0.0
    reason: str | None = None
    usage: LiveUsage | None = None


class RunStatus(Struct, frozen=True):
    id: str
    folder: str
    state: str
    rehearsal: bool
    jobs: list[JobStatus]


def show_status(run: RunStatus) -> None:
    rows = (
        f"{job.status:8} {span(job.seconds):>7}  {job.suite}/{job.name}  {job.reason or job.usage or ''}"
        for job in run.jobs
    )
    say("\n".join(map(str.rstrip, rows)))
    counts = ", ".join(f"{count} {status}" for status, count in Counter(job.status for job in run.jobs).items())
    say(f"Run {run.id} is {run.state}: {counts}.")
    if run.rehearsal:
        say(REHEARSAL)
    if run.state in (DETACHED, AWAITING_ATTACH):
        say(f"For its verdict: invoke attach --run {shlex.quote(run.folder)}")
    if run.state == "killed":
        folder = shlex.quote(run.folder)
        say(f"Continue it: invoke run --resume {folder}\nOr end its jobs: invoke cancel --run {folder}")


def show_detached(run_id: str, folder: Path) -> None:
    say(f"Run {run_id} goes on detached, and has no verdict yet.")
    say(f"For that: invoke attach --run {shlex.quote(str(short(folder)))}   (status, logs and cancel work meanwhile)")
