"""One plain line for each thing that happens in a run."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rigrun.console.text import REHEARSAL, say, short, span
from rigrun.execute.attempt import Attempt
from rigrun.history.recall import Past
from rigrun.plan.job import Job
from rigrun.report.wording import plural
from rigrun.results import JobResult, Run


class Progress:
    def __init__(self, run: Run, jobs: Sequence[Job]) -> None:
        self.total = len(jobs)
        self.done = 0
        self._several_suites = len(run.suites) > 1

    def label(self, job: Job) -> str:
        return job.id if self._several_suites else job.name

    def show(self, line: str, status: str = "") -> None:
        say(line)

    def resumed(self, kept: Mapping[str, JobResult]) -> None:
        self.done = len(kept)
        if kept:
            self.show(f"{len(kept)} of {self.total} jobs passed before, and have not changed.")

    def started(self, job: Job, attempt: Attempt, *, adopted: bool = False) -> None:
        again = f" (attempt {attempt.number})" if attempt.number > 1 else ""
        self.show(f"{'adopted' if adopted else 'started'}  {self.label(job)}{again}")

    def retrying(self, job: Job, result: JobResult) -> None:
        self.again(job, f"retrying {self.label(job)}  {result.reason}: {result.message}")

    def confirming(self, job: Job, suspicion: str) -> None:
        self.again(job, f"suspect  {self.label(job)}  {suspicion}; running it again")

    def again(self, job: Job, line: str) -> None:
        self.show(line, "skipped")

    def finished(self, job: Job, result: JobResult) -> None:
        self.done += 1
        note = "cached" if result.cached else "flaky" if result.flaky else result.message
        cause = f"{result.reason}: " if result.reason else ""
        line = f"{result.status:8} {self.label(job)}  [{self.done}/{self.total}] {span(result.seconds)}  {cause}{note}"
        self.show(line.rstrip(), result.status)

    def refresh(self) -> float:
        """Returns when it next wants to be called, by `time.monotonic`."""
        return float("inf")


@contextlib.contextmanager
def open_progress(run: Run, folder: Path, jobs: Sequence[Job], past: Past) -> Iterator[Progress]:
    places = ", ".join(f"{host.cluster} ({host.hardware})" for host in run.provenance.hosts)
    say(f"Run {run.id}: {plural(len(jobs), 'job')} of {', '.join(run.suites)} on {places}, in {short(folder)}")
    if run.rehearsal:
        say(REHEARSAL)
    if past.problem:
        say(f"Warning: {past.problem}" + " Jobs with gated metrics will not pass." * bool(past.baselines))
    if not sys.stdout.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield Progress(run, jobs)
        return
    from rigrun.console.live import LiveProgress

    with contextlib.closing(LiveProgress(run, jobs, folder, past.seconds)) as progress:
        yield progress
