"""One plain line for each thing that happens in a run."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from rigrun.console.tests import live_tests
from rigrun.console.text import say, span
from rigrun.execute.attempt import Attempt
from rigrun.plan.job import Job
from rigrun.results import JobResult, Run

_COUNT_EVERY = (5.0, 60.0)  # seconds, at first and at last


class Progress:
    def __init__(self, run: Run, jobs: Sequence[Job], folder: Path) -> None:
        self.total = len(jobs)
        self.done = 0
        self._several_suites = len(run.suites) > 1
        self._folder = folder
        self._testing: dict[str, tuple[Job, Attempt]] = {}
        self._counts: dict[str, str] = {}
        self._began = self._counted = time.monotonic()

    def label(self, job: Job) -> str:
        return job.id if self._several_suites else job.name

    def show(self, line: str, status: str = "") -> None:
        say(line)

    def resumed(self, kept: Mapping[str, JobResult]) -> None:
        self.done = len(kept)
        if kept:
            verdict = "passed" if all(it.status == "passed" for it in kept.values()) else "were judged"
            self.show(f"{len(kept)} of {self.total} jobs {verdict} before, and have not changed.")

    def started(self, job: Job, attempt: Attempt, *, adopted: bool = False) -> None:
        if job.spec.pytest:
            self._testing[job.id] = job, attempt
        again = f" (attempt {attempt.number})" if attempt.number > 1 else ""
        self.show(f"{'adopted' if adopted else 'started'}  {self.label(job)}{again}")

    def retrying(self, job: Job, result: JobResult) -> None:
        self.again(job, f"retrying {self.label(job)}  {result.reason}: {result.message}")

    def confirming(self, job: Job, suspicion: str) -> None:
        self.again(job, f"suspect  {self.label(job)}  {suspicion}; running it again")

    def again(self, job: Job, line: str) -> None:
        self._testing.pop(job.id, None)
        self.show(line, "skipped")

    def finished(self, job: Job, result: JobResult) -> None:
        self.done += 1
        self._testing.pop(job.id, None)
        note = "cached" if result.cached else "flaky" if result.flaky else result.message
        cause = f"{result.reason}: " if result.reason else ""
        cause = "quarantined  " * bool(result.quarantined and result.reason) + cause
        line = f"{result.status:8} {self.label(job)}  [{self.done}/{self.total}] {span(result.seconds)}  {cause}{note}"
        self.show(line.rstrip(), result.status)

    def refresh(self) -> float:
        """Returns when it next wants to be called, by `time.monotonic`."""
        shortest, longest = _COUNT_EVERY
        due = self._counted + min(max((self._counted - self._began) / 2, shortest), longest)
        if time.monotonic() >= due:
            self._counted = time.monotonic()
            for job, attempt in self._testing.values():
                if (count := live_tests(self._folder / attempt.folder)) not in ("", self._counts.get(attempt.tag)):
                    self._counts[attempt.tag] = count
                    self.show(f"running  {self.label(job)}  {count}")
        return due
