"""What one visit to a cluster showed, and what that means for each attempt."""

from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

from rigrun.execute import slurm
from rigrun.execute.attempt import Attempt, Status, parse_status
from rigrun.execute.launch import Launch
from rigrun.load.cluster import Slurm
from rigrun.plan.job import Job
from rigrun.results import Problem, Reason

PATIENCE = 900.0  # seconds for which a host or a controller may be silent
_DIRECT_GRACE = 5.0
_NEARLY_FULL = 16  # free blocks


class Queued(NamedTuple):
    state: str
    reason: str


class Sighting:
    """The answer of `tick.sh`."""

    def __init__(self, text: str) -> None:
        said: dict[str, list[list[str]]] = defaultdict(list)
        for key, *fields in (line.split("\t") for line in text.split("\n")[:-1]):
            said[key].append(fields)
        self.slurm_answered = "answered" in said
        self.busy = said["busy"][0][0] if said["busy"] else ""
        self.is_full = any(line[0].isdigit() and int(line[0]) < _NEARLY_FULL for line in said["free"])
        self.started = {line[0] for line in said["started"]}
        self._ids = {line[0]: line[1] for line in said["id"]}
        self.alive = {line[0] for line in said["alive"]}
        self._accounted = {slurm.base_id(line[0]): line[1] for line in said["accounted"] if len(line) == 2}
        self.refused = {tag: Problem(Reason(reason), message) for tag, reason, message in said["refused"]}
        self._records: dict[str, str] = defaultdict(str)
        for tag, *record in said["status"]:
            self._records[tag] += "\t".join(record) + "\n"
        self._queue: dict[str, list[Queued]] = defaultdict(list)
        for job_id, state, comment, reason in (line for line in said["queue"] if len(line) == 4):
            for key in (slurm.base_id(job_id), comment):  # a site may replace the comment
                self._queue[key].append(Queued(state, reason))

    def status(self, tag: str) -> Status:
        return parse_status(self._records[tag])

    def accounted(self, tag: str) -> str:
        return self._accounted.get(self._ids.get(tag, tag), "")

    def queued(self, tag: str) -> Queued | None:
        """A repeated submission leaves twins. The first to start does the work, and the other fails on arrival."""
        rows = self._queue[f"rigrun:{tag}"] + (self._queue[self._ids[tag]] if tag in self._ids else [])
        has_begun = bool(self._records[tag])

        def precedence(row: Queued) -> tuple[bool, ...]:
            state = row.state
            return has_begun and state == "PENDING", slurm.has_ended(state), state == "FAILED", state == "COMPLETED"

        return min(rows, key=precedence, default=None)


class Watched(Struct):
    """An attempt that has not been handed back yet."""

    job: Job
    attempt: Attempt
    since: float
    launch: Launch | None = None  # until the cluster is known to have it
    is_due: bool = False  # to be sent with the next visit
    status: Status = Status()
    was_seen_going: bool = False
    waiting_for: str = ""  # Slurm's reason
    announced: str = ""  # the last reason shown on the console
    doubted_since: float | None = None
    doubt_limit: float = 0.0
    is_over: bool = False
    failed_fetches: int = 0
    fault: Problem | None = None

    def see(self, sighting: Sighting, settings: Slurm | None, now: float) -> None:
        tag = self.attempt.tag
        self.status = sighting.status(tag)
        queued = sighting.queued(tag) if self.attempt.on_slurm else None
        if tag in sighting.started or self.status.pid or queued:
            self.launch = None
        if tag in sighting.refused:
            self.end(sighting.refused[tag])
        elif self.launch:
            # Only a queue that was read can show that an unanswered submission never arrived.
            self.is_due = sighting.slurm_answered or not self.attempt.on_slurm
            if settings and now - self.since > settings.queue_timeout:
                self.end(Problem(Reason.QUEUE_TIMEOUT, f"Slurm did not take it: {sighting.busy or 'no answer'}"))
        elif settings and self.attempt.on_slurm:
            self._see_on_slurm(queued, sighting, settings, now)
        else:
            self._see_direct(sighting, now)
        if not self.status.is_final and (tag in sighting.alive or (queued and not slurm.has_ended(queued.state))):
            self.was_seen_going = True

    @property
    def is_refused(self) -> bool:
        return bool(self.fault and self.fault.reason == Reason.SUBMIT)

    def end(self, fault: Problem | None) -> None:
        self.is_over, self.is_due, self.fault = True, False, fault

    def _see_direct(self, sighting: Sighting, now: float) -> None:
        if self.status.is_final:
            self.end(None)
        elif self.attempt.tag not in sighting.alive:
            self._doubt(now, _DIRECT_GRACE, _lost(sighting, "its script vanished without saying how the job ended"))
        elif self.status.state == "running":
            self._doubt(now, self.job.timeout + PATIENCE, _lost(sighting, "its script outlived its own time limit"))
        else:
            self.doubted_since = None

    def _see_on_slurm(self, queued: Queued | None, sighting: Sighting, settings: Slurm, now: float) -> None:
        state = queued.state if queued else sighting.accounted(self.attempt.tag)
        self.waiting_for = queued.reason if queued and state == "PENDING" else ""
        is_active = bool(queued) and not slurm.has_ended(state)
        if state in slurm.ENDED_BY_SLURM:
            self.end(slurm.disagreement(state, self.status))
        elif not sighting.slurm_answered:
            silent = Problem(Reason.LOST, f"Slurm has not answered for {PATIENCE:.0f} s")
            if not self.status.pid or self.status.is_final:
                self._doubt(now, PATIENCE, None if self.status.is_final else silent)
            else:
                self._doubt(now, self.job.timeout + PATIENCE, silent)
        elif not is_active and self.status.is_final:
            self.end(slurm.disagreement(state, self.status))
        elif not is_active:
            said = f"says {state} ({queued.reason})" if queued else "no longer knows it"
            self._doubt(now, settings.grace, _lost(sighting, f"Slurm {said}, and it left no final status"))
        elif self.status.is_final:
            self._doubt(now, PATIENCE, None)
        elif not self.status.pid and state != "RUNNING" and now - self.since > settings.queue_timeout:
            waited = f"{settings.queue_timeout:g} s"
            self.end(Problem(Reason.QUEUE_TIMEOUT, f"it was still queued after {waited}: {self.waiting_for or state}"))
        else:
            self.doubted_since = None

    def _doubt(self, now: float, limit: float, fault: Problem | None) -> None:
        """Absence alone is no verdict: a status file may be slow to show on a shared disk."""
        if self.doubted_since is None or self.doubt_limit != limit:
            self.doubted_since, self.doubt_limit = now, limit
        if now - self.doubted_since >= limit:
            self.end(fault)


def _lost(sighting: Sighting, message: str) -> Problem:
    return (
        Problem(Reason.DISK_FULL, "the cluster's disk is full") if sighting.is_full else Problem(Reason.LOST, message)
    )
