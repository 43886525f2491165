"""Decides when an attempt is over, from its status file and its scheduler's word."""

from __future__ import annotations

from typing import Mapping, NamedTuple

from rigrun.node.job import Job, Run
from rigrun.node.packing.scheduler import Packer
from rigrun.node.reasons import Fault, Reason
from rigrun.node.schedulers import BATCH_SCHEDULERS, SCHEDULERS
from rigrun.node.schedulers.base import Phase, PollResult, Scheduler, UnavailableError
from rigrun.node.status import CACHED, RUNNING, Status, read_status

PATIENCE = 900.0  # seconds for which a host or a scheduler may be silent
UNCONFIRMED = Fault(Reason.CANCELLED, "its scheduler had not confirmed its end")
_TEAR_DOWN_SECONDS = 3600.0


class Watch(NamedTuple):
    """The runner's order to see an attempt to its end. It is given again after a reconnection."""

    run: Run
    tag: str
    folder: str
    work: str
    scheduler: str
    timeout: float
    queue_timeout: float
    grace: float
    job: Job | None = None  # to submit; an adopted attempt has none
    secrets: Mapping[str, str] = {}
    may_be_submitted: bool = False
    log_size: int | None = None  # of the runner's copy; None if it reads the folder itself


class Tracker:
    def __init__(self, watch: Watch, now: float) -> None:
        self.watch = watch
        self.unsubmitted = watch.job
        # Only a queue that was read can show that an unanswered submission never arrived.
        self.must_poll_first = watch.may_be_submitted
        self.status = Status()
        self.queued_for = ""  # the scheduler's reason
        self.was_seen_running = False
        self.has_submitted = False
        self.is_over = False
        self.fault: Fault | None = None
        self.deadline = float("inf")  # by which it should be polled again
        self._has_left_queue = False
        self._since = now
        self._timer = (0.0, -1.0)  # when it began, and its length

    def end(self, fault: Fault | None) -> None:
        self.is_over, self.fault, self.unsubmitted = True, fault, None

    def update(self, polled: PollResult, status: Status, now: float) -> None:
        """The status must have been read after the poll."""
        self.status, self.deadline = status._replace(nodes=polled.nodes), float("inf")
        self.has_submitted = polled.has_submitted
        self._has_left_queue = polled.phase is Phase.ENDED
        self.queued_for = polled.detail if polled.phase is Phase.QUEUED else ""
        if status.pid or polled.phase not in (Phase.ABSENT, Phase.UNKNOWN):
            self.unsubmitted = None
        if not status.is_final and polled.phase in (Phase.QUEUED, Phase.RUNNING):
            self.was_seen_running = True
        if self.unsubmitted:
            self.must_poll_first = polled.phase is Phase.UNKNOWN
            self._limit_queueing(now, f"the scheduler did not take it within {self.watch.queue_timeout:g} s")
        elif polled.fault:
            self.end(polled.fault)
        elif polled.phase in (Phase.ENDED, Phase.ABSENT):
            self._update_ended(polled, now)
        elif status.is_final:
            self._end_after(PATIENCE, now, None)
        elif polled.phase is Phase.UNKNOWN:
            limit = PATIENCE + (self.watch.timeout if status.pid else 0)
            self._end_after(limit, now, Fault(Reason.LOST, f"{polled.detail} for {limit:.0f} s"))
        else:
            self._update_unfinished(polled, now)

    @property
    def is_in_grace(self) -> bool:
        return self._has_left_queue and not self.is_over

    def _update_ended(self, polled: PollResult, now: float) -> None:
        status = self.status
        if not status.is_final:
            # Wait `grace` seconds before marking a job lost: NFS may delay its status file.
            self._end_after(0 if polled.ran_here else self.watch.grace, now, Fault(Reason.LOST, polled.detail))
        elif polled.has_failed and status.state in (Reason.EXIT, CACHED) and not status.code:
            self.end(Fault(Reason.LOST, "its supervisor recorded a pass, but its scheduler says that it failed"))
        else:
            self.end(None)

    def _update_unfinished(self, polled: PollResult, now: float) -> None:
        if polled.phase is Phase.RUNNING and self.status.state == RUNNING:
            overran = Fault(Reason.LOST, "its supervisor outlived its own time limit")
            self._end_after(self.watch.timeout + _TEAR_DOWN_SECONDS, now, overran)
            return
        self._timer = (now, -1.0)
        if polled.phase is Phase.QUEUED and not self.status.pid:
            self._limit_queueing(now, f"it was still queued after {self.watch.queue_timeout:g} s: {polled.detail}")

    def _limit_queueing(self, now: float, message: str) -> None:
        self.deadline = self._since + self.watch.queue_timeout
        if now >= self.deadline:
            self.end(Fault(Reason.QUEUE_TIMEOUT, message))

    def _end_after(self, seconds: float, now: float, fault: Fault | None) -> None:
        """Ends it once the same case has held for that long."""
        if self._timer[1] != seconds:
            self._timer = (now, seconds)
        self.deadline = self._timer[0] + seconds
        if now >= self.deadline:
            self.end(fault)


def scheduler_for(watch: Watch) -> Scheduler:
    return Packer(watch.run) if watch.scheduler in BATCH_SCHEDULERS else SCHEDULERS[watch.scheduler]


def poll(scheduler: Scheduler, folders: Mapping[str, str]) -> dict[str, PollResult]:
    try:
        return scheduler.poll(folders)
    except UnavailableError as error:
        return dict.fromkeys(folders, PollResult(Phase.UNKNOWN, str(error)))


def confirm_ends(watches: list[Watch]) -> dict[str, Fault]:
    """For one scheduler's attempts that ended as their run was stopped: a pass still needs the scheduler's word."""
    polled = poll(scheduler_for(watches[0]), {watch.tag: watch.folder for watch in watches})
    faults = {}
    for watch in watches:
        tracker = Tracker(watch, 0)
        tracker.update(polled[watch.tag], read_status(watch.folder), 0)
        if fault := tracker.fault if tracker.is_over else UNCONFIRMED:
            faults[watch.tag] = fault
    return faults
