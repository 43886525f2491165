"""A batch scheduler, as one run sees it: attempts that may share an allocation go to the run's workers."""

from __future__ import annotations

from collections import defaultdict
from typing import Callable, Mapping

from rigrun.node import stop_files
from rigrun.node.allocation import Allocation, Size
from rigrun.node.files import list_names, read_text
from rigrun.node.job import Job, Run, from_script
from rigrun.node.packing.allocations import Allocations
from rigrun.node.packing.board import FINISHED, OWN, VANISHED, Board
from rigrun.node.packing.sizing import pack_of
from rigrun.node.reasons import Fault, Reason
from rigrun.node.schedulers import BATCH_SCHEDULERS, direct
from rigrun.node.schedulers.base import Phase, PollResult, Queue, RefusedError, UnavailableError, refusal
from rigrun.node.status import read_status

_OUT_OF_TIME = Fault(Reason.PREEMPTED, "the allocation that it shared reached its time limit")
_ENDED_UNDER_IT = Fault(Reason.LOST, "the allocation that it shared ended under it")


class Packer:
    def __init__(self, run: Run) -> None:
        self._run, self._batch, self._board = run, BATCH_SCHEDULERS[run.scheduler], Board(run)
        self._allocations = Allocations(run, self._board)
        self._needs: dict[str, Size] = {}
        self.PROGRAMS, self.VARIABLES, self.PACE = self._batch.PROGRAMS, self._batch.VARIABLES, self._batch.PACE

    def check(self, usual: Allocation, jobs: Mapping[str, Allocation]) -> Queue:
        return self._batch.check(usual, jobs)

    def submit(self, job: Job, supervise: Callable[[], int], on_exit: Callable[[], None]) -> None:
        if not (job.allocation and job.allocation.pack):
            self._batch.submit(job, supervise, on_exit)
            return
        asked = job.allocation
        # It must not wait for another node or a spare device where there is none.
        most = self._batch.limits(asked)[0].devices if asked.spares and not pack_of(job).inside else 0
        spares = int(max(0, min(asked.spares, most - asked.devices)))
        job = job._replace(allocation=asked._replace(avoid=self._batch.avoidable(asked, asked.avoid), spares=spares))
        self._board.enqueue(job)
        if not self._allocations.taker_of(job):
            on_exit()  # so that the poll, which finds it a place, comes at once

    def poll(self, folders: Mapping[str, str]) -> dict[str, PollResult]:
        """One call to the batch scheduler serves the attempts and their allocations."""
        # In this order, because a worker claims a job before it takes it off the queue.
        queued, claims = self._board.queued(), self._board.claims()
        hosts = {tag: claims[tag] for tag in folders if claims.get(tag, "").isdigit()}
        finished = {tag for tag in hosts if _has_finished(folders[tag])}
        shared = {tag: self._board.folder_of(tag) for tag in (*self._allocations.unfinished(), *hosts.values())}
        polled = self._batch.poll({**folders, **shared})
        cancelled = self._allocations.update({tag: polled[tag] for tag in shared}, self._board.claims())
        results, done, running = {tag: polled[tag] for tag in folders}, self._board.done(), defaultdict(list)
        for tag, host in hosts.items():
            end = self._board.end_of(tag) if tag in done else ""
            result = _as_guest(polled[host], end, has_finished=tag in finished)
            results[tag] = result._replace(has_submitted=polled[tag].has_submitted)
            if result.phase is not Phase.ENDED:
                running[host].append(self._need_of(tag, folders[tag]))
        waiting = [job for tag, job in queued.items() if tag in folders and tag not in claims]
        for job in waiting:
            if pack_of(job).kind in cancelled and not self._allocations.taker_of(job):
                results[job.tag] = PollResult(Phase.ENDED, fault=cancelled[pack_of(job).kind])
        results.update(self._place([job for job in waiting if not results[job.tag].fault], running, polled))
        claims = self._board.claims()
        alone = [job for tag, job in queued.items() if tag in folders and claims.get(tag) == OWN]
        try:
            while alone:
                results[alone[0].tag] = self._submit_alone(alone[0], polled[alone[0].tag])
                del alone[0]
        except UnavailableError as error:  # the rest would meet the same
            results.update((job.tag, PollResult(Phase.QUEUED, str(error))) for job in alone)
        return results

    def _need_of(self, tag: str, folder: str) -> Size:
        if tag not in self._needs:
            script = read_text(f"{folder}/job.sh")
            self._needs[tag] = pack_of(from_script(script.encode())).need if script else Size()
        return self._needs[tag]

    def _place(
        self, waiting: list[Job], running: Mapping[str, list[Size]], polled: Mapping[str, PollResult]
    ) -> dict[str, PollResult]:
        complaint = ""
        try:
            for tag in self._allocations.provide(waiting, running):
                self._board.claim(tag, OWN)
        except UnavailableError as error:
            complaint = str(error)
        except (RefusedError, OSError) as error:  # a partition that is down, or a full disk
            fault = refusal(error)
            return {
                job.tag: PollResult(Phase.QUEUED, fault=None if self._allocations.taker_of(job) else fault)
                for job in waiting
            }

        def why(job: Job) -> str:
            taker = polled.get(self._allocations.taker_of(job))
            return complaint if not taker else taker.detail or "behind other jobs in a shared allocation"

        return {job.tag: PollResult(Phase.QUEUED, why(job)) for job in waiting}

    def _submit_alone(self, job: Job, polled: PollResult) -> PollResult:
        """It stays on the queue until the batch scheduler is known to have it."""
        is_wanted = not (read_status(job.folder).pid or stop_files.is_stopped(job.run, job.tag))
        if polled.phase is Phase.ABSENT and is_wanted:
            try:
                self._batch.submit(job, int, lambda: None)
                polled = PollResult(Phase.QUEUED)
            except (RefusedError, OSError) as error:
                polled = PollResult(Phase.ENDED, fault=refusal(error))
        self._board.dequeue(job.tag)
        return polled


def _has_finished(folder: str) -> bool:
    """By itself, for all that its status file can tell."""
    status = read_status(folder) if "status" in list_names(folder) else None
    return bool(status and status.is_final and status.state != Reason.CANCELLED)


def _as_guest(host: PollResult, end: str, *, has_finished: bool) -> PollResult:
    """A job may exit 0 on the scheduler's signal, so its end counts only if its allocation has run on afterwards."""
    if end in (FINISHED, VANISHED) or (has_finished and host.phase is Phase.RUNNING and not host.is_ending):
        return PollResult(Phase.ENDED, direct.VANISHED, ran_here=end == VANISHED)
    if host.phase in (Phase.QUEUED, Phase.RUNNING):
        return host
    if host.fault and host.fault.reason in (Reason.CANCELLED, Reason.NODE_FAILURE, Reason.PREEMPTED):
        return host
    if host.fault or host.has_failed or host.phase is Phase.ABSENT:
        is_out_of_time = host.fault and host.fault.reason is Reason.TIMEOUT
        return PollResult(Phase.ENDED, fault=_OUT_OF_TIME if is_out_of_time else _ENDED_UNDER_IT)
    return PollResult(Phase.ENDED, _ENDED_UNDER_IT.message)  # its worker left in good order
