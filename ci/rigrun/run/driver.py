"""The event loop: starts what the schedule allows, judges what ends, and journals both."""

import contextlib
import functools
import math
import queue
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from rigrun.background import in_background
from rigrun.console.progress import Progress
from rigrun.execute.attempt import Attempt, AttemptResult
from rigrun.execute.describe import describe
from rigrun.execute.launcher import Launcher, Listener
from rigrun.execute.signals import Interrupted
from rigrun.execute.site import Site
from rigrun.hosts.channel import retry_if_dropped
from rigrun.judge.readers import has_own_reader
from rigrun.node import queueing
from rigrun.node.schedule import Capacity, Schedule
from rigrun.node.steps import tree
from rigrun.plan.job import Job, devices_held
from rigrun.results import JobResult, Reason
from rigrun.run.events import Judged, Launched
from rigrun.run.journal import Journal
from rigrun.run.judging import examine, judge_attempt
from rigrun.run.launches import Launches
from rigrun.run.placement import Placement
from rigrun.run.referee import Referee
from rigrun.run.retention import Retention
from rigrun.run.settling import block, settle, settle_unrunnable, why_fail_fast
from rigrun.run.staging import Staging

T = TypeVar("T")
_ROOM_SECONDS = 0.25
_LONGEST_SLEEP = 0.25  # a signal that another thread receives does not wake this one


class Driver:
    """Only the calling thread touches the journal and the schedule. Others post work for it."""

    def __init__(self, journal: Journal, staging: Staging, sites: Mapping[str, Site], progress: Progress) -> None:
        self._journal = journal
        self._state = journal.state
        self._staging = staging
        self._sites = sites
        self._progress = progress
        self._posted: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._launchers: dict[str, Launcher] = {}
        self._adopted: set[str] = set()
        planned = self._state.planned
        self._retention = Retention(planned.jobs)
        self._placement = Placement(self._state, sites, progress.show)
        self._referee = Referee(journal.folder, self._posting(progress.show))
        self._notices: set[str] = set()
        self._ready: dict[str, Future[Any]] = dict(staging.arrivals)  # by cluster: for more jobs
        self._removals: list[Future[None]] = []
        self._launches = Launches(journal, staging, sites, self._retention, self._placement)
        settle_unrunnable(journal, progress)
        limit = planned.request.jobs
        self._schedule = Schedule(
            [job for job in planned.jobs if job.id not in self._state.results],
            {name: capacity(site, planned.jobs, limit) for name, site in sites.items()},
            limit,
            planned.history.seconds,
            {job.id for job in planned.jobs if f"{job.suite}/{job.whole_name}" in planned.request.failures},
        )

    def run(self) -> None:
        listener = Listener(
            self._posting(self._end),
            self._posting(self._progress.show),
            self._posting(_raise),
            self._posting(self._stall),
        )
        with (
            contextlib.ExitStack() as launchers,
            contextlib.closing(self._placement),
            contextlib.closing(self._referee),
        ):
            for name, site in self._sites.items():
                self._placement.review(name)
                launcher = Launcher(site.run, self._journal.folder, listener)
                self._launchers[name] = launchers.enter_context(contextlib.closing(launcher))
            for job in self._state.planned.jobs:
                if job.id in self._state.results and job.id in self._state.passed:
                    self._release_trees(job)
            for attempt in list(self._state.open.values()):
                self._adopt(attempt)
            while not self._schedule.done:
                for job in self._schedule.take():
                    self._when_done(self._ready[job.cluster], functools.partial(self._prepare, job))
                self._do_posted_work()
            for arrival in self._staging.arrivals.values():  # a resumed run may have had nothing to start
                arrival.result()
            wait(self._removals)

    def _do_posted_work(self) -> None:
        try:
            work = self._posted.get(timeout=min(max(self._progress.refresh() - time.monotonic(), 0), _LONGEST_SLEEP))
        except queue.Empty:
            return
        work()

    def _posting(self, handler: Callable[[T], None]) -> Callable[[T], None]:
        return lambda value: self._posted.put(lambda: handler(value))

    def _when_done(self, future: Future[T], then: Callable[[T], None]) -> None:
        if future.done():
            then(future.result())
        else:
            future.add_done_callback(self._posting(lambda done: then(done.result())))

    def _adopt(self, attempt: Attempt) -> None:
        """An attempt from before the resumption carries on, unless its job has changed since."""
        job = self._state.jobs[attempt.job]
        is_usable = attempt.key == self._staging.keys.get(job.id) and (
            attempt.has_record or not self._retention.is_needed(job)
        )
        if is_usable and all(need in self._state.results for need in job.needs):
            self._schedule.adopt(job)
            self._adopted.add(attempt.tag)
            self._launchers[job.cluster].adopt(job, attempt, self._state.secrets[job.cluster])
            self._referee.follow(job, attempt, self._sites[job.cluster].run)
            self._progress.started(job, attempt, adopted=True)
        else:
            self._sites[job.cluster].run.stop_attempt(attempt)
            self._journal.record(Judged(job=job.id, result=self._state.blank_result(job), again=True))

    def _prepare(self, job: Job, _: object = None) -> None:
        if (is_batch := self._launches.is_batch(job)) is not None:
            self._start(job, is_batch=is_batch)
            return
        ask = self._sites[job.cluster].host.remote(queueing.is_done, None)
        is_done = functools.partial(ask, describe(self._launches.next(job, is_batch=False)))
        answer = in_background(lambda: retry_if_dropped(is_done))
        self._when_done(answer, lambda done: self._start(job, is_batch=not done))

    def _start(self, job: Job, *, is_batch: bool) -> None:
        launch = self._launches.next(job, is_batch=is_batch)
        self._journal.record(Launched(attempt=launch.attempt))
        self._launchers[job.cluster].start(launch, self._state.secrets[job.cluster])
        self._referee.follow(job, launch.attempt, launch.site.run)
        self._progress.started(job, launch.attempt)

    def _release_trees(self, job: Job) -> None:
        """Jobs that start next wait a moment for the room, but not for the removal of a large tree."""
        if works := self._retention.passed(job, self._journal.record_of(job)):
            before, remove = self._ready[job.cluster], self._sites[job.cluster].host.remote(tree.remove_unneeded, None)
            removal = in_background(lambda: remove(works))
            self._removals.append(removal)
            self._ready[job.cluster] = in_background(lambda: (before.result(), wait([removal], _ROOM_SECONDS)))

    def _stall(self, attempt: Attempt) -> None:
        if self._state.open.get(attempt.job) == attempt:
            self._schedule.give_up_devices(self._state.jobs[attempt.job])

    def _end(self, ended: AttemptResult) -> None:
        examining = functools.partial(examine, self._journal, ended)
        job = self._state.jobs[ended.attempt.job]
        self._referee.leave(ended.attempt)
        if has_own_reader(job.spec) or job.baseline:  # it may hang, or have many turns to read
            self._when_done(in_background(examining), functools.partial(self._settle, ended))
        else:
            self._settle(ended, examining())

    def _settle(self, ended: AttemptResult, examined: JobResult) -> None:
        job = self._state.jobs[ended.attempt.job]
        result = judge_attempt(self._journal, ended, examined)
        if job.spec.devices and (unsampled := self._journal.record_of(job).unsampled) not in {"", *self._notices}:
            self._notices.add(unsampled)
            self._progress.show(f"{result.node or result.host}: {unsampled}, so the state of its devices is unknown")
        was_missed = ended.attempt.tag in self._adopted and (not ended.was_seen_running or result.reason is Reason.LOST)
        is_owed_retry = (
            was_missed and result.reason is not Reason.REGRESSION
        )  # a resumption repeats what has not passed
        if settle(self._journal, self._progress, job, result, is_owed_retry=is_owed_retry):
            self._finish(job, result)
        else:
            self._schedule.retry(job, self._placement.size_of_retry(job))
        if result.devices or result.node or result.faults:
            self._placement.review(job.cluster)

    def _finish(self, job: Job, result: JobResult) -> None:
        if result.status == "passed":
            self._release_trees(job)
        for blocked in self._schedule.finish(job, passed=result.status == "passed"):
            block(self._journal, self._progress, blocked, job)
        if (why := why_fail_fast(self._state, self._state.results[job.id])) and not self._schedule.done:
            raise Interrupted(why)


def _raise(error: BaseException) -> None:
    raise error


def capacity(site: Site, jobs: Iterable[Job], limit: int | None) -> Capacity:
    if batch := site.host.cluster.batch:
        return Capacity(site.host.cluster.jobs or batch.max_queued, None)
    least = min([1, *(devices_held(job) or 1 for job in jobs if job.cluster == site.host.name)])
    fitting = len(site.devices) * math.floor(1 / least)
    return Capacity(site.host.cluster.jobs or limit or max(site.facts.cpus, fitting), len(site.devices))
