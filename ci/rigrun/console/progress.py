"""One plain line for each thing that happens in a run."""

from collections.abc import Mapping, Sequence

from rigrun.console.text import say, span
from rigrun.execute.attempt import Attempt
from rigrun.plan.job import Job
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
            verdict = "passed" if all(it.status == "passed" for it in kept.values()) else "passed or regressed"
            self.show(f"{len(kept)} of {self.total} jobs {verdict} before, and have not changed.")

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
        cause = "quarantined  " * bool(result.quarantined and result.reason) + cause
        line = f"{result.status:8} {self.label(job)}  [{self.done}/{self.total}] {span(result.seconds)}  {cause}{note}"
        self.show(line.rstrip(), result.status)

    def refresh(self) -> float:
        """Returns when it next wants to be called, by `time.monotonic`."""
        return float("inf")
