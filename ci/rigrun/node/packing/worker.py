"""Runs in a shared allocation: starts the queued jobs that fit, and leaves when there are none. It needs no runner."""

from __future__ import annotations

import contextlib
import functools
import os
import queue
import signal
import threading
import time

from rigrun.node import processes, stop_files
from rigrun.node.allocation import Size, total
from rigrun.node.files import list_names
from rigrun.node.job import Job, from_script
from rigrun.node.packing.board import FINISHED, SIGNALLED, VANISHED, Board
from rigrun.node.packing.node import Node
from rigrun.node.packing.sizing import fits, pack_of
from rigrun.node.reasons import Reason
from rigrun.node.schedulers import direct
from rigrun.node.status import claim_status, read_status
from rigrun.node.supervisor import DUPLICATE, supervise

IDLE_SECONDS = 7.0  # enough for a job's results to reach the runner, and the next job to come
_SIGNAL_SECONDS = 1.0  # by which the signal that ended a job has surely come here too
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.03, 0.5


def work(script: str, folder: str) -> int:
    with open(script, "rb") as file:
        job = from_script(file.read())
    try:
        os.close(claim_status(folder))
    except FileExistsError:
        return DUPLICATE
    board = Board(job.run)
    node = Node(job, board.read(job.tag, "asked"))
    board.write(job.tag, "offer", node.offer)
    try:
        return Worker(job, board, node).run()
    finally:
        node.leave()


class Worker:
    def __init__(self, job: Job, board: Board, node: Node) -> None:
        self._tag, self._run, self._board, self._node = job.tag, job.run, board, node
        self._running: dict[str, Job] = {}
        self._stopping: set[str] = set()
        self._exits: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
        self._unconfirmed: dict[str, tuple[str, float]] = {}  # how and when each ended
        self._is_stopped = False
        self._changed = self._paused_until = time.monotonic()

    def run(self) -> int:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        while True:
            has_run = list_names(self._run.folder)  # which also makes NFS show an order to stop
            if not has_run or stop_files.is_stopped(self._run, self._tag):
                self._is_stopped = True
            is_draining = self._is_stopped or self._board.has(self._tag, "drain")
            if not is_draining and time.monotonic() >= self._paused_until:
                self._start_jobs()
            for tag in self._running.keys() - self._stopping:
                if self._is_stopped or stop_files.is_stopped(self._run, tag):
                    self._stopping.add(tag)
                    threading.Thread(target=direct.end_processes, args=[tag, direct.SUPERVISOR_SECONDS]).start()
            self._confirm()
            quiet = time.monotonic() - self._changed
            if not (self._running or self._unconfirmed) and (is_draining or quiet > IDLE_SECONDS):
                return int(self._is_stopped)
            self._wait(min(max(quiet / 8, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    def _on_signal(self, *_: object) -> None:
        self._is_stopped = True

    def _start_jobs(self) -> None:
        """What the first in line waits for is kept for it, so small jobs cannot starve a large one."""
        offer, is_short_of_devices = self._node.offer, False
        for tag, job in self._board.queued().items():
            need = pack_of(job).need
            if (need.devices and is_short_of_devices) or not fits(job, offer, time.time()):
                continue
            used = total([need, *(pack_of(other).need for other in self._running.values())])
            if need.devices and not offer.size.holds(Size(devices=used.devices)):
                is_short_of_devices = True
            elif not offer.size.holds(used):
                return
            elif self._board.take(tag, self._tag):
                self._start(job)

    def _start(self, job: Job) -> None:
        self._running[job.tag], self._changed = job, time.monotonic()
        start = functools.partial(self._supervise, job)
        direct.submit(job, start, functools.partial(self._on_exit, job))

    def _supervise(self, job: Job) -> int:
        processes.signal_when_parent_ends(signal.SIGTERM)  # the allocation ends with the worker
        return supervise(self._node.adapt(job), self._node.variables_for(job), None)

    def _on_exit(self, job: Job) -> None:
        """What a killed supervisor leaves must be gone before its place is given again."""
        status = read_status(job.folder)
        if status.state == Reason.CANCELLED or status.code == 128 + signal.SIGTERM:
            self._paused_until = time.monotonic() + _SIGNAL_SECONDS  # the allocation may be ending
        end = FINISHED if status.is_final else VANISHED
        if end == VANISHED:
            stop_files.record_survivors(self._run, direct.end_processes(job.tag, 0))
        self._exits.put((job.tag, end))

    def _wait(self, seconds: float) -> None:
        with contextlib.suppress(queue.Empty):
            tag, end = self._exits.get(timeout=seconds)
            while True:
                del self._running[tag]
                self._changed = time.monotonic()
                self._unconfirmed[tag] = end, self._changed
                tag, end = self._exits.get_nowait()

    def _confirm(self) -> None:
        """These keep their verdicts, whatever becomes of the allocation while nobody watches."""
        for tag, (end, ended) in list(self._unconfirmed.items()):
            if self._is_stopped or time.monotonic() - ended > _SIGNAL_SECONDS:
                del self._unconfirmed[tag]
                with contextlib.suppress(OSError):
                    self._board.mark_done(tag, SIGNALLED if self._is_stopped else end)
