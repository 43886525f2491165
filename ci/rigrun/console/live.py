"""On a terminal: a table of the running jobs, with progress and an estimate, below the lines of those that ended."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from rigrun.console.progress import Progress
from rigrun.console.tests import live_tests
from rigrun.console.text import span
from rigrun.console.usage import live_usage
from rigrun.execute.attempt import Attempt, why_queued
from rigrun.node.evidence.logs import tail
from rigrun.node.status import read_status
from rigrun.plan.job import Job
from rigrun.results import JobResult, Run

_REFRESH_EVERY = 0.25
_COLOURS = {"passed": "green", "failed": "red", "errored": "red", "skipped": "yellow"}


class LiveProgress(Progress):
    def __init__(self, run: Run, jobs: Sequence[Job], folder: Path, past_seconds: Mapping[str, float]) -> None:
        super().__init__(run, jobs, folder)
        self._past_seconds = past_seconds
        self._left = {job.id: job for job in jobs}
        self._running: dict[str, tuple[Attempt, float]] = {}
        self._took: dict[str, list[float]] = {}
        self._widest = 1
        self._lines: list[Text] = []
        self._due = 0.0
        self._live = Live(Text("Fetching sources"), console=Console(), auto_refresh=False, transient=True)
        self._live.start(refresh=True)

    def show(self, line: str, status: str = "") -> None:
        text = Text(line)
        text.stylize(_COLOURS.get(status, ""), 0, line.find(" "))
        self._lines.append(text)

    def resumed(self, kept: Mapping[str, JobResult]) -> None:
        super().resumed(kept)
        self._left = {name: job for name, job in self._left.items() if name not in kept}

    def started(self, job: Job, attempt: Attempt, *, adopted: bool = False) -> None:
        self._running[job.id] = (attempt, time.monotonic())
        self._widest = max(self._widest, len(self._running))

    def again(self, job: Job, line: str) -> None:
        super().again(job, line)
        del self._running[job.id]

    def finished(self, job: Job, result: JobResult) -> None:
        super().finished(job, result)
        del self._left[job.id]
        if self._running.pop(job.id, None) and not (result.cached or result.setup):
            self._took.setdefault(job.declared_name, []).append(result.seconds)

    def refresh(self) -> float:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _REFRESH_EVERY
            with contextlib.suppress(OSError):
                self._live.update(Group(self._table(), self._bar()), refresh=True)
                self._flush()
        return self._due

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._live.stop()
            self._flush()

    def _flush(self) -> None:
        if self._lines:
            self._live.console.print(Text("\n").join(self._lines), soft_wrap=True)
            self._lines.clear()

    def _table(self) -> Table:
        latest = Column("Last output", no_wrap=True, ratio=1, style="dim")
        job = Column("Job", no_wrap=True, max_width=self._live.console.width * 2 // 5)
        table = Table(
            job, Column("State", no_wrap=True), "Time", Column("Devices", no_wrap=True), latest, box=None, expand=True
        )
        for name, (attempt, began) in list(self._running.items())[: max(1, self._live.console.height - 4)]:
            folder = self._folder / attempt.folder
            status = read_status(folder)
            cells = (
                self.label(self._left[name]),
                f"queued: {why}" if (why := why_queued(folder)) else live_tests(folder) or status.state,
                span(time.monotonic() - began),
                f"{','.join(status.devices)}  {live_usage(folder) or ''}".rstrip(),
            )
            table.add_row(*map(Text, (*cells, status.note or "".join(tail(folder / "log", 1)))))
        return table

    def _bar(self) -> Table:
        left = self._seconds_left()
        estimate = f"about {span(left)} left" if left else "no estimate yet"
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(self.total, self.done, width=30), f"{self.done}/{self.total} jobs, {estimate}")
        return row

    def _seconds_left(self) -> float:
        """Supposes that each job takes as long as it last did, or as its finished siblings, or as the average one."""
        means = {name: sum(times) / len(times) for name, times in self._took.items()}
        if not (known := means or self._past_seconds):
            return 0.0
        usual, now = sum(known.values()) / len(known), time.monotonic()
        remaining = [
            max(
                0.0,
                self._past_seconds.get(name, means.get(job.declared_name, usual))
                - (now - self._running[name][1] if name in self._running else 0),
            )
            for name, job in self._left.items()
        ]
        return max([sum(remaining) / self._widest, *remaining])
