"""The event loop: starts what the schedule allows, judges what ends, and journals both."""

import os
import time
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from rigrun.console.progress import Progress
from rigrun.execute.attempt import Attempt, Ending, attempt_tag
from rigrun.execute.launch import Launch, Need, uncached_inputs
from rigrun.execute.launchers.protocol import Launcher
from rigrun.execute.lifecycle import LEASE_SLACK
from rigrun.execute.site import Site
from rigrun.history.gate import doubt, hold
from rigrun.hosts.probe import fingerprint
from rigrun.judge.masking import mask_files
from rigrun.judge.verdict import judge
from rigrun.plan.job import Job, digest
from rigrun.plan.schedule import Capacity, Schedule
from rigrun.results import JobResult, Reason
from rigrun.run.journal import Doubted, Journal, Judged, Launched
from rigrun.run.staging import Staging


def judge_ending(journal: Journal, ending: Ending) -> JobResult:
    state = journal.state
    job = state.jobs[ending.attempt.job]
    if job.spec.secrets:
        mask_files(journal.folder / ending.attempt.folder, filter(None, map(os.environ.get, job.spec.secrets)))
    result = judge(job, ending, journal.folder, state.blank_result(job))
    devices = job.spec.devices * ((job.spec.slurm and job.spec.slurm.nodes) or 1)
    result = replace(
        result,
        flaky=result.status == "passed" and state.retried[job.id, "failed"] > 0,
        key=ending.attempt.key,
        device_seconds=result.device_seconds + result.seconds * devices,
    )
    return hold(result, state.planned.past.baselines.get(job.id, {}), state.doubted.get(job.id, ()))


class Driver:
    def __init__(
        self,
        journal: Journal,
        staging: Staging,
        sites: Mapping[str, Site],
        launchers: Mapping[str, Launcher],
        progress: Progress,
    ) -> None:
        self._journal = journal
        self._state = journal.state
        self._staging = staging
        self._sites = sites
        self._launchers = launchers
        self._progress = progress
        self._began = time.time()
        self._adopted: set[str] = set()
        self._leases: dict[str, float] = {}
        planned = self._state.planned
        self._needed = {need for job in planned.jobs for need in job.needs}
        for job in planned.jobs:
            if job.skip:
                self._settle(job, replace(self._state.blank_result(job), status="skipped", message=job.skip))
        limit = planned.request.jobs
        self._schedule = Schedule(
            [job for job in planned.jobs if job.id not in self._state.results],
            {name: _capacity(site, limit) for name, site in sites.items()},
            limit,
            planned.past.seconds,
        )

    def run(self, sleep_until: Callable[[float], None]) -> None:
        for attempt in list(self._state.open.values()):
            self._adopt(attempt)
        while not self._schedule.done:
            for job in self._schedule.take():
                self._start(job)
            sleep_until(min(self._progress.refresh(), *(launcher.next_poll() for launcher in self._launchers.values())))
            for launcher in self._launchers.values():
                for ending in launcher.poll():
                    self._end(ending)

    def _adopt(self, attempt: Attempt) -> None:
        """An attempt from before the resumption carries on, unless its job has changed since."""
        job = self._state.jobs[attempt.job]
        if attempt.key == self._staging.keys.get(job.id) and all(need in self._state.results for need in job.needs):
            self._schedule.adopt(job)
            self._adopted.add(attempt.tag)
            self._launchers[job.cluster].adopt(job, attempt)
            self._progress.started(job, attempt, adopted=True)
        else:
            self._sites[job.cluster].run.stop_attempt(attempt)
            self._journal.record(Judged(job=job.id, result=self._state.blank_result(job), again=True))

    def _start(self, job: Job) -> None:
        site, state = self._sites[job.cluster], self._state
        number = state.latest[job.id].number + 1 if job.id in state.latest else 1
        needs = {need: self._need(state.jobs[need]) for need in job.needs if state.jobs[need].cluster == job.cluster}
        attempt = Attempt(
            job=job.id,
            number=number,
            tag=attempt_tag(site.run.id, state.launches),
            key=self._staging.keys[job.id],
            folder=f"jobs/{job.folder}/{number}",
            on_slurm=bool(site.host.cluster.slurm) and self._needs_allocation(job),
            variant=self._variant(job, needs),
        )
        launch = Launch(
            job=job,
            attempt=attempt,
            site=site,
            inputs=self._staging.inputs[job.id],
            needs=needs,
            keep=job.id in self._needed or job.spec.cache,
            secrets={name: os.environ[name] for name in job.spec.secrets},
        )
        self._extend_lease(launch)
        self._journal.record(Launched(attempt=attempt))
        self._launchers[job.cluster].start(launch)
        self._progress.started(job, attempt)

    def _needs_allocation(self, job: Job) -> bool:
        """A plain venv is built on the login node, which is the likelier to reach a package index."""
        return not (job.spec.login or job.id in self._staging.built or (job.builds and not job.spec.run))

    def _variant(self, job: Job, needs: Mapping[str, Need]) -> str:
        """An uncached job may make something else on every run, so a build from it goes by what it did make."""
        parts = [variant for need in needs if (variant := self._state.latest[need].variant)]
        if job.spec.cache and (folders := uncached_inputs(job, needs)):
            parts.append(fingerprint(self._sites[job.cluster].host, folders))
        return digest(parts) if parts else ""

    def _extend_lease(self, launch: Launch) -> None:
        job, slurm = launch.job, launch.site.host.cluster.slurm
        leased = self._leases.get(job.cluster, self._began)
        until = max(leased, time.time() + job.timeout + (slurm.queue_timeout if slurm else 0))
        unforeseen = [launch.work] if job.spec.cache and launch.attempt.variant else []
        if unforeseen or until > leased + LEASE_SLACK * 0.75:
            launch.site.run.renew(until - time.time(), unforeseen)
            self._leases[job.cluster] = until

    def _need(self, job: Job) -> Need:
        attempt = self._state.latest[job.id]
        files = f"{self._launchers[job.cluster].folder}/{attempt.folder}/files"
        return Need(job, self._sites[job.cluster].work(job, attempt.entry), files)

    def _end(self, ending: Ending) -> None:
        job = self._state.jobs[ending.attempt.job]
        result = judge_ending(self._journal, ending)
        if result.status != "passed" and self._deserves_retry(job, ending, result):
            self._journal.record(Judged(job=job.id, result=result, again=True))
            self._progress.retrying(job, result)
            self._schedule.retry(job)
            return
        if why := doubt(result):
            self._journal.record(Doubted(job=job.id, result=result))
            self._progress.confirming(job, why)
            self._schedule.retry(job)
            return
        self._settle(job, result)
        for blocked in self._schedule.finish(job, passed=result.status == "passed"):
            message = f"it needs {job.name}, which did not pass"
            self._settle(blocked, replace(self._state.blank_result(blocked), reason=Reason.BLOCKED, message=message))

    def _deserves_retry(self, job: Job, ending: Ending, result: JobResult) -> bool:
        if result.reason == Reason.REGRESSION:
            return False
        if ending.attempt.tag in self._adopted and (not ending.was_seen_going or result.reason == Reason.LOST):
            return True
        if result.reason in (Reason.CANCELLED, Reason.QUEUE_TIMEOUT, Reason.SUBMIT):
            return False
        allowed = max(job.spec.retries, ending.retries) if result.status == "errored" else job.spec.retries
        return self._state.retried[job.id, result.status] < allowed

    def _settle(self, job: Job, result: JobResult) -> None:
        self._journal.record(Judged(job=job.id, result=result))
        self._progress.finished(job, result)


def _capacity(site: Site, limit: int | None) -> Capacity:
    if slurm := site.host.cluster.slurm:
        return Capacity(site.host.cluster.jobs or slurm.max_queued, None)
    return Capacity(site.host.cluster.jobs or limit or max(site.facts.cpus, len(site.devices)), len(site.devices))
