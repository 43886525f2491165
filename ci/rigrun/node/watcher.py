"""Submits attempts, and tells the runner how they go. Each scheduler has one thread, and one poll for all its jobs."""

from __future__ import annotations

import base64
import contextlib
import functools
import os
import queue
import threading
import time

from rigrun.node import collect, commands, connection, runs, stop_files
from rigrun.node.environment import inherit
from rigrun.node.errors import NodeError
from rigrun.node.events import Crash, Ended, LogText, Outage, Progress
from rigrun.node.files import describe_error, is_disk_full, read_text, replace_text
from rigrun.node.job import Job, to_script
from rigrun.node.reasons import Fault, Reason
from rigrun.node.schedulers import BATCH_SCHEDULERS
from rigrun.node.schedulers.base import LimitError, Phase, RefusedError, Scheduler, UnavailableError, refusal
from rigrun.node.status import parse_status, read_status, read_test_count, read_usage
from rigrun.node.steps import secrets
from rigrun.node.supervisor import supervise
from rigrun.node.tracking import Tracker, Watch, poll, scheduler_for

_SHORTEST_PAUSE = 0.1
_LONGEST_PAUSE = 1.0  # between looks at status files and logs
_SHORTEST_POLL_PAUSE = 0.2
_POLL_BURST = 10
_LIVE_LOG_BYTES = 1 << 22  # a second, for all attempts together
_CANCELLED = Fault(Reason.CANCELLED, "its run was cancelled")
_watchers: dict[tuple[str, str], Watcher] = {}


def add(watch: Watch) -> None:
    key = watch.scheduler, watch.run.folder
    if key not in _watchers:
        _watchers[key] = Watcher(scheduler_for(watch))
    _watchers[key].inbox.put(watch)


def close() -> None:
    """Lets a submission that is under way finish. Attempts go on by themselves."""
    for watcher in _watchers.values():
        watcher.inbox.put(None)
        watcher.thread.join()


class Watcher:
    def __init__(self, scheduler: Scheduler) -> None:
        self.inbox: queue.SimpleQueue[Watch | None] = queue.SimpleQueue()  # None: a process has ended
        self.thread = threading.Thread(target=self._run)
        self._scheduler = scheduler
        self._trackers: dict[str, Tracker] = {}
        self._reported: dict[str, Progress] = {}
        self._log_sizes: dict[str, int] = {}
        self._changed = self._polled = self._followed = time.monotonic()
        self._submitted = self._changed
        self._finished: dict[str, float] = {}  # when each status file was seen to be final
        self._stopping: set[str] = set()
        self._credit = 0.0  # when the polls so far would have been made at the scheduler's sustained pace
        self._refusal = self._complaint = ""
        self.thread.start()

    def _run(self) -> None:
        try:
            while not connection.closed.is_set():
                must_poll = self._receive()
                self._submit_waiting()
                self._look_at_status_files()
                if self._trackers and (must_poll or time.monotonic() >= self._next_poll()):
                    self._poll()
                for tracker in [tracker for tracker in self._trackers.values() if tracker.is_over]:
                    self._report_end(tracker)
                self._follow_logs()
        except Exception as error:  # noqa: BLE001  (the runner must hear of it, or it would wait for ever)
            connection.send(Crash(describe_error(error)))

    def _receive(self) -> bool:
        """The longer nothing changes, the longer the pause. True if there is reason to poll at once."""
        now, must_poll = time.monotonic(), False
        longest = min(0.25 + len(self._trackers) / 100, _LONGEST_PAUSE)  # a few files are cheap to read
        pause = min(max((now - self._changed) / 8, _SHORTEST_PAUSE), longest, self._next_poll() - now)
        with contextlib.suppress(queue.Empty):
            watch = self.inbox.get(timeout=max(pause, 0) if self._trackers else None)
            while True:
                self._changed = time.monotonic()
                must_poll = must_poll or not watch or not watch.job or watch.may_be_submitted
                if watch:
                    self._submitted = self._changed
                    self._trackers[watch.tag] = Tracker(watch, self._changed)
                    self._reported[watch.tag] = Progress(watch.tag, "", "")
                    if watch.log_size is not None:
                        self._log_sizes[watch.tag] = watch.log_size
                watch = self.inbox.get_nowait()
        return must_poll

    def _next_poll(self) -> float:
        """Status files say when a job ends. The scheduler is asked to confirm that, and otherwise ever more rarely."""
        pace, polled = self._scheduler.PACE, self._polled
        growth = 5 if all(progress.status for progress in self._reported.values()) else 2  # none is queued
        pause = min(max(growth * (polled - self._submitted), pace.shortest), pace.longest)
        if self._finished:
            pause = min(pause, 2 * (polled - max(self._finished.values())))
        if self._finished or self._complaint:  # the run itself waits for the answer
            pause = min(pause, max(pace.longest / 4, pace.shortest))
        deadline = min((tracker.deadline for tracker in self._trackers.values()), default=float("inf"))
        return max(min(polled + pause, deadline), polled + _SHORTEST_POLL_PAUSE, self._credit)

    def _submit_waiting(self) -> None:
        """After a refusal that may pass, a job waits for the next poll. So do those that would meet the same."""
        for tracker in self._trackers.values():
            job = tracker.unsubmitted
            if connection.closed.is_set():
                return
            if job and not tracker.must_poll_first:
                try:
                    self._submit(tracker, job)
                except UnavailableError as error:
                    self._refusal = str(error)
                    for other in self._trackers.values():
                        if other.unsubmitted and (
                            not isinstance(error, LimitError) or _limits(other.unsubmitted) == _limits(job)
                        ):
                            other.must_poll_first = True

    def _submit(self, tracker: Tracker, job: Job) -> None:
        watch = tracker.watch
        if stop_files.is_stopped(job.run, job.tag):
            tracker.end(_CANCELLED)
            return
        batch = BATCH_SCHEDULERS.get(job.run.scheduler)
        inherited = batch.environment(job) if batch else inherit(job.inherited, job.withheld)
        start = functools.partial(supervise, job, inherited, watch.secrets)
        try:
            runs.extend_lease(job, watch.timeout + watch.queue_timeout)
            os.makedirs(job.files, exist_ok=True)
            replace_text(f"{job.folder}/job.sh", to_script(job), 0o777)
            secrets.leave(job, watch.secrets if job.allocation else {})
            self._scheduler.submit(job, start, functools.partial(self.inbox.put, None))
        except (RefusedError, OSError) as error:
            tracker.end(refusal(error))
        tracker.unsubmitted = None
        self._changed = self._submitted = time.monotonic()
        # Whoever stopped the run meanwhile may have read the queue too early.
        if job.allocation and (stop_files.is_stopped(job.run, job.tag) or not os.path.isdir(job.run.folder)):
            _stop(watch)

    def _look_at_status_files(self) -> None:
        for tag, tracker in self._trackers.items():
            text = read_text(f"{tracker.watch.folder}/status")
            if text and not self._reported[tag].status:
                tracker.queued_for = ""
            progress = self._reported[tag]._replace(queued_for=tracker.queued_for, status=text)
            if progress != self._reported[tag]:
                self._reported[tag], self._changed, status = progress, time.monotonic(), parse_status(text)
                if status.is_final:
                    self._finished.setdefault(tag, self._changed)
                if tag in self._log_sizes or status.note or tracker.watch.scheduler in BATCH_SCHEDULERS:
                    connection.send(progress)

    def _poll(self) -> None:
        unfinished = {tag: tracker for tag, tracker in self._trackers.items() if not tracker.is_over}
        polled = poll(self._scheduler, {tag: tracker.watch.folder for tag, tracker in unfinished.items()})
        self._polled, pace = time.monotonic(), self._scheduler.PACE.sustained
        self._credit = max(self._credit, self._polled - _POLL_BURST * pace) + pace
        for tag, tracker in unfinished.items():
            tracker.update(polled[tag], read_status(tracker.watch.folder), self._polled)
            if tracker.is_in_grace and tracker.has_submitted and tag not in self._stopping:
                self._stopping.add(tag)  # only its verdict has to wait for the status file
                threading.Thread(target=_stop, args=[tracker.watch]).start()
        silence = next((result.detail for result in polled.values() if result.phase is Phase.UNKNOWN), "")
        if not any(tracker.unsubmitted for tracker in unfinished.values()):
            self._refusal = ""
        complaint = silence or self._refusal
        if bool(complaint) != bool(self._complaint):
            connection.send(Outage(complaint))
        self._complaint = complaint

    def _report_end(self, tracker: Tracker) -> None:
        tag, self._changed = tracker.watch.tag, time.monotonic()
        del self._trackers[tag], self._reported[tag]
        self._log_sizes.pop(tag, None)
        self._finished.pop(tag, None)
        commands.replay(tracker.watch.folder)
        was_refused = tracker.fault and tracker.fault.reason is Reason.SUBMIT and not tracker.was_seen_running
        if was_refused or (tracker.status.is_final and not tracker.has_submitted):
            connection.send(describe_end(tracker))
        else:
            threading.Thread(target=_stop_and_report, args=[tracker]).start()

    def _follow_logs(self) -> None:
        if time.monotonic() - self._followed < _LONGEST_PAUSE:
            return
        self._followed = time.monotonic()
        begun = [tag for tag in self._log_sizes if self._reported[tag].status]
        for tag in begun:
            self._follow_usage(tag)
            offset = self._log_sizes[tag]
            with contextlib.suppress(OSError):
                text = collect.read_part(
                    f"{self._trackers[tag].watch.folder}/log", offset, _LIVE_LOG_BYTES // len(begun)
                )
                if text:
                    self._log_sizes[tag] += len(text)
                    connection.send(LogText(tag, offset, base64.b64encode(text).decode()))

    def _follow_usage(self, tag: str) -> None:
        """It changes all the time, and so is no reason to look or poll sooner."""
        folder = self._trackers[tag].watch.folder
        progress = self._reported[tag]._replace(usage=read_usage(folder), tests=read_test_count(folder))
        if progress != self._reported[tag]:
            self._reported[tag] = progress
            connection.send(progress)


def _limits(job: Job) -> object:
    """What a site's limits on queued jobs go by."""
    return (asked := job.allocation) and (asked.partition, asked.account, asked.qos, asked.flags)


def _stop(watch: Watch) -> None:
    with contextlib.suppress(NodeError):  # the run's end tries again
        runs.stop_attempt(watch.run, watch.tag)


def _stop_and_report(tracker: Tracker) -> None:
    """Whatever is left of an attempt must not run beside its retry."""
    _stop(tracker.watch)
    secrets.scrub_unfinished(tracker.watch.folder, tracker.watch.work, tracker.watch.tag, tracker.watch.secrets)
    connection.send(describe_end(tracker))


def describe_end(tracker: Tracker) -> Ended:
    watch, fault = tracker.watch, tracker.fault
    if fault and fault.reason in (Reason.LOST, Reason.SETUP) and is_disk_full(watch.run.folder):
        fault = Fault(Reason.DISK_FULL, "the cluster's disk is full")
    files = None if watch.log_size is None else collect.read_small_folder(watch.folder)
    return Ended(watch.tag, tracker.status, fault, tracker.was_seen_running, files)
