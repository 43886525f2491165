"""What a run's events add up to."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from rigrun.execute.attempt import Attempt
from rigrun.execute.lifecycle import RunOnHost
from rigrun.hosts.host import Host
from rigrun.plan.job import Job
from rigrun.results import JobResult, Reason, Run
from rigrun.run.events import (
    AnyEvent,
    Attached,
    Closed,
    Detached,
    Judged,
    Launched,
    Outdated,
    Planned,
    RegressionSuspected,
    Staged,
)
from rigrun.run.hardware import Hardware
from rigrun.run.secrets import secrets_by_cluster

_NO_FLAKES = (Reason.REGRESSION, Reason.TESTS_VANISHED, Reason.WROTE_TO_INPUT)  # they may pass once that is put right


class State:
    planned: Planned
    run: Run
    runner: tuple[str, int] | None  # None once it has detached

    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        self.results: dict[str, JobResult] = {}
        self.latest: dict[str, Attempt] = {}
        self.open: dict[str, Attempt] = {}
        self.passed: dict[str, JobResult] = {}  # by each job's latest attempt, before a resumption too
        self.retried: Counter[tuple[str, str]] = Counter()  # by job and status
        self.suspected: dict[str, list[JobResult]] = {}
        self.last_results: dict[str, JobResult] = {}  # of any attempt
        self.hardware = Hardware()
        self.crowded: set[str] = set()  # jobs that others on their device got in the way of
        self.secrets: dict[str, dict[str, str]] = {}  # by cluster; never stored
        self.regressed: dict[str, JobResult] = {}  # like `passed`
        self.failed_before: dict[str, tuple[str, ...]] = {}  # with nothing changed since; their JUnit files
        self._uncollected: set[str] = set()
        self.launches = 0
        self.detached = ""  # until it is closed

    def apply(self, event: AnyEvent) -> None:
        if isinstance(event, Judged | RegressionSuspected):
            self.open.pop(event.job, None)
            self.last_results[event.job] = event.result
            self.hardware.note(event.job, event.result, is_repeated=not isinstance(event, Judged) or event.again)
        match event:
            case Launched(attempt=attempt):
                self._launch(attempt)
            case RegressionSuspected(job=job, result=result):
                self.suspected.setdefault(job, []).append(result)
            case Judged():
                self._judge(event)
            case Planned():
                if self.failed_before and event.run.quarantine != self.run.quarantine:  # a pass is then no flake
                    self.failed_before = {}
                self.planned, self.run, self.runner, self.results = event, event.run, event.runner, {}
                self.jobs |= {job.id: job for job in event.jobs}
                self.secrets = secrets_by_cluster(event.jobs)
                self.open |= {job: self.latest[job] for job in self._uncollected}
                self._uncollected = set()
                self._forget_failures(job.id for job in event.jobs if job.after)  # what they follow may change
            case Outdated(jobs=jobs):
                self._forget_failures(jobs)
                self.passed = {job: self.passed[job] for job in self.passed.keys() - jobs}
            case Staged():
                self.run = replace(self.run, provenance=event.provenance)
                self.results |= {job: self.passed.get(job) or self.regressed[job] for job in event.kept}
            case Detached():
                self.detached, self.runner = event.name, None
            case Attached():
                self.runner = event.runner
            case Closed():
                self.run, self.detached = replace(self.run, ended=event.time), ""

    def _launch(self, attempt: Attempt) -> None:
        job, before = attempt.job, self.latest.get(attempt.job, attempt)
        self.launches += 1
        if before.key != attempt.key:
            self.suspected.pop(job, None)
            self._forget_retries(job)
            self.hardware.forget(job)
        if before.key != attempt.key or (before.has_record and before.variant != attempt.variant):
            self._forget_failures([job])
        self.latest[job] = self.open[job] = attempt
        self.passed.pop(job, None)
        self.regressed.pop(job, None)

    def _judge(self, event: Judged) -> None:
        job, result = event.job, event.result
        if result.status == "failed" and result.reason not in _NO_FLAKES:
            self.failed_before[job] = self.failed_before.get(job, ()) + result.junit
        if result.disturbed:
            self.crowded.add(job)
        if event.again:
            self.retried[job, result.status] += 1
            return
        self.results[job] = result
        self._forget_retries(job)
        if not event.is_collected:
            self._uncollected.add(job)
        if result.status == "passed":
            self.passed[job] = result
        elif result.reason is Reason.REGRESSION:
            self.regressed[job] = result
        if result.checks and result.status != "errored":  # values that were never cleared or confirmed still count
            self.suspected.pop(job, None)

    def _forget_failures(self, jobs: Iterable[str]) -> None:
        for job in jobs:
            self.failed_before.pop(job, None)

    def _forget_retries(self, job: str) -> None:
        for status in ("failed", "errored"):
            self.retried.pop((job, status), None)

    @property
    def may_be_fork(self) -> bool:
        sources = self.run.provenance.sources + self.run.provenance.baseline
        has_request = any(source.origin == "pull-request" for source in sources)
        return (self.run.for_pull_request or has_request) and not self.planned.is_own_pull_request

    def next_number(self, job: Job) -> int:
        return self.latest[job.id].number + 1 if job.id in self.latest else 1

    def blank_result(self, job: Job) -> JobResult:
        """Says which job this is, and that nothing is known of it."""
        last = self.last_results.get(job.id)
        return JobResult(
            suite=job.suite,
            name=job.name,
            status="errored",
            setup=job.is_setup,
            matrix=job.matrix,
            rehearsal=job.rehearsal,
            hardware=self.planned.hardware_of(job),
            cluster=job.cluster,
            rerun=self.planned.request.command_for(
                job.suite,
                job.whole_name,
                rehearsal=job.rehearsal,
                has_runner=bool(job.spec.runner),
                is_compared=bool(job.baseline),
            )
            * (not job.is_baseline),
            run=self.run.id,
            shard_of=job.shard.of if job.shard else "",
            device_seconds=last.device_seconds if last else 0.0,
            sampled_seconds=last.sampled_seconds if last else 0.0,
            used_seconds=last.used_seconds if last else 0.0,
        )


def places_of(state: State) -> dict[str, RunOnHost]:
    return {
        name: RunOnHost(Host(name, destination.cluster), destination.root, state.run.id)
        for name, destination in state.planned.destinations.items()
    }
