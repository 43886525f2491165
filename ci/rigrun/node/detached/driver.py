"""Stands in for the runner: it gives the watcher the same orders, and leaves when the last job has ended.

It judges nothing, so it is unsure of some verdicts. Tests go on from those by the exit status, and do not count if that
proves wrong. A job with effects is held for `invoke attach`, with all that follows it.
"""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rigrun.node import collect, connection, heartbeat, processes, queueing, runs, stop_files, watcher
from rigrun.node.attempt import Outcome
from rigrun.node.detached import log
from rigrun.node.detached.doubts import is_complete, passed_tests
from rigrun.node.detached.plan import NUMBER, TAG, VARIANT, Left, Plan, Task, blank, fill
from rigrun.node.errors import NodeError
from rigrun.node.events import Crash, Ended, Progress
from rigrun.node.files import describe_error
from rigrun.node.job import Job
from rigrun.node.messages import decode
from rigrun.node.reasons import Blame, Reason
from rigrun.node.record import Record, read_record, variant_of
from rigrun.node.schedule import Schedule
from rigrun.node.status import SHORT_OF_DEVICES, parse_status
from rigrun.node.tracking import Watch

_TICK = 0.25
_STOP_SECONDS = 60
_KEPT_FOR = 30 * 86400  # `invoke clean` spares results that nobody has fetched


def drive() -> None:
    plan: Plan = decode(sys.stdin.buffer.read())
    processes.become_supervisor_of(plan.tag)  # so that stopping the run finds it
    heartbeat.keep_fresh(plan.log)
    driver, problem = Driver(plan), ""
    try:
        if driver.run():
            runs.stop_run(plan.run, _STOP_SECONDS)  # if a submission timed out, a duplicate job may exist
            runs.open_run(plan.run, [], _KEPT_FOR)
    except Exception as error:  # noqa: BLE001  (whoever attaches must hear of it)
        problem = str(error) if isinstance(error, NodeError) else describe_error(error)
    with contextlib.suppress(OSError):
        log.append(plan.log, log.Over(time.time(), problem))


class Driver:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._schedule = Schedule(plan.tasks, plan.capacities, plan.limit, plan.seconds)
        self._left = defaultdict(Left, plan.earlier)
        self._open: dict[str, tuple[Task, Watch]] = {}
        self._tried: dict[str, list[tuple[Ended, Record]]] = {task.id: [] for task in plan.tasks}
        self._retried: Counter[tuple[str, bool]] = Counter()
        self._needed = {need for task in plan.tasks for need in task.demand.needs}
        self._passes: dict[str, tuple[Path, int]] = {}  # the folder, and the number of tests
        self._unsure: set[str] = set()
        self._held: set[str] = set()
        self._tag = plan.first_tag
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._is_terminated = self._has_failed_fast = False

    def run(self) -> bool:
        """True if it came to the end."""
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_terminated", True))
        source, sink = os.pipe()
        connection.use(sink)
        threading.Thread(target=self._listen, args=[source], daemon=True).start()
        event = None
        try:
            while not self._must_leave():
                self._handle(event)
                if self._schedule.done or self._has_failed_fast:
                    return True
                for task in self._schedule.take():
                    self._start(task)
                try:
                    event = self._events.get(timeout=_TICK)
                except queue.Empty:
                    event = None
            return False
        finally:
            connection.closed.set()
            watcher.close()

    def _must_leave(self) -> bool:
        plan = self._plan
        return self._is_terminated or stop_files.is_stopped(plan.run, plan.tag) or log.is_dismissed(plan.log)

    def _listen(self, source: int) -> None:
        for line in os.fdopen(source, "rb"):
            self._events.put(decode(line))

    def _handle(self, event: Any) -> None:
        if isinstance(event, Crash):
            raise NodeError(event.message)
        if isinstance(event, Ended):
            self._end(event, *self._open.pop(event.tag))
        elif isinstance(event, Progress) and event.tag in self._open:
            log.append(self._plan.log, Progress(event.tag, event.queued_for, ""))
            status = parse_status(event.status)
            if not status.is_final and status.note.startswith(SHORT_OF_DEVICES):
                self._schedule.give_up_devices(self._open[event.tag][0])

    def _start(self, task: Task) -> None:
        if task.must_wait(self._held, self._unsure):
            self._held.update(it.id for it in (task, *self._schedule.finish(task, passed=False)))
            return
        number, tag = task.number + len(self._tried[task.id]), str(self._tag)
        variant = variant_of({need: self._left[need].record for need in task.given})
        values = {NUMBER: str(number), TAG: tag, VARIANT: variant}
        for need in task.demand.needs:
            left = self._left[need]
            values.update({blank("files", need): left.files, blank("work", need): left.record.work})
        for name, counted in task.counted.items():
            values[name] = str(sum(self._left[need].went_wrong for need in counted))
        direct, batch = (template and fill(template, values) for template in (task.direct, task.batch))
        watch = direct if direct and direct.job and (not batch or queueing.is_done(direct.job)) else batch
        assert watch
        assert watch.job
        if self._must_leave():
            return
        log.append(self._plan.log, log.Started(task.id, number, tag, watch is batch, variant))
        self._tag += 1
        self._open[tag] = task, watch
        watcher.add(watch._replace(job=_elsewhere(watch.job, self._tried[task.id]), secrets=self._plan.secrets))

    def _end(self, ended: Ended, task: Task, watch: Watch) -> None:
        status, job = ended.status, watch.job
        assert job
        has_passed = not ended.fault and Outcome(status.state, status.code).has_passed
        if has_passed and job.allocation:
            ended = ended._replace(fault=collect.wait_until_whole(watch.folder))
            has_passed = not ended.fault
        record = read_record(watch.folder)
        again = not has_passed and self._takes_retry(task, _reason(ended), bool(status.devices or record.node))
        log.append(self._plan.log, log.Finished(ended, has_passed, again))
        self._tried[task.id].append((ended, record))
        holder = record.work if has_passed and job.cache else watch.folder
        self._left[task.id] = Left(f"{holder}/files" if status.started else "", record, not has_passed)
        if again:
            self._schedule.retry(task)
        else:
            self._finish(task, Path(watch.folder), has_passed=has_passed)

    def _finish(self, task: Task, folder: Path, *, has_passed: bool) -> None:
        blocked = self._schedule.finish(task, passed=has_passed)
        is_sure = task.id in self._needed and (
            self._surely_passed(task, folder) if has_passed else not task.may_be_excused
        )
        if not is_sure or self._unsure.intersection(task.demand.needs):
            self._unsure.add(task.id)
            self._held.update(it.id for it in blocked)
        self._has_failed_fast = task.ends_run and not has_passed

    def _surely_passed(self, task: Task, folder: Path) -> bool:
        """The last shard to end bears the doubts about all together."""
        if not task.expected or (count := passed_tests(task.expected, folder)) is None:
            return False
        self._passes[task.id], shards = (folder, count), task.expected.shards
        if not all(shard in self._passes for shard in shards):
            return all(shard in self._tried for shard in shards)  # or some ran before the handover
        return is_complete(task.expected, dict(map(self._passes.__getitem__, shards)))

    def _takes_retry(self, task: Task, reason: Reason, was_placed: bool) -> bool:
        """Failures and errors are counted apart."""
        kind = (task.id, reason.blame is Blame.CODE)
        self._retried[kind] += 1
        return self._retried[kind] <= task.retries.get(reason.value, (0, 0))[was_placed]


def _reason(ended: Ended) -> Reason:
    if ended.fault:
        return ended.fault.reason
    return next((reason for reason in Reason if reason == ended.status.state), Reason.LOST)


def _elsewhere(job: Job, tried: list[tuple[Ended, Record]]) -> Job:
    """A retry keeps off the nodes, or else the devices, of the attempts before it."""
    if job.allocation:
        nodes = [*job.allocation.avoid, *(record.node for _, record in tried if record.node)]
        return job._replace(allocation=job.allocation._replace(avoid=list(dict.fromkeys(nodes))))
    devices = [*job.devices.avoid, *(device for ended, _ in tried for device in ended.status.devices)]
    return job._replace(devices=job.devices._replace(avoid=devices))
