"""What one visit to a cluster showed, and what that means for each attempt."""

from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

from rigrun.execute import slurm
from rigrun.execute.attempt import Attempt, Status, parse_status
from rigrun.execute.launch import Launch
from rigrun.load.cluster import Slurm
from rigrun.plan.job import Job
from rigrun.results import Problem

PATIENCE = 900.0  # seconds for which a host or a controller may be silent
_DIRECT_GRACE = 5.0
_NEARLY_FULL = 16  # free blocks


class Queued(NamedTuple):
    id: str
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
        self.started = {tag: "".join(job_id) for tag, *job_id in said["started"]}
        self.alive = {line[0] for line in said["alive"]}
        self.accounted = {line[0]: line[1] for line in said["accounted"] if len(line) == 2}
        self.refused = {tag: Problem("submit", f"Slurm refused it: {why}") for tag, why in said["refused"]}
        self.refused |= {
            line[0]: Problem("disk-full", "its script could not be written") for line in said["unwritable"]
        }
        self._records: dict[str, str] = defaultdict(str)
        for tag, *record in said["status"]:
            self._records[tag] += "\t".join(record) + "\n"
        self._queue: dict[str, list[Queued]] = defaultdict(list)
        for job_id, state, comment, reason in (line for line in said["queue"] if len(line) == 4):
            for key in (job_id.partition("+")[0].partition("_")[0], comment):
                self._queue[key].append(Queued(job_id, state, reason))

    def status(self, tag: str) -> Status:
        return parse_status(self._records[tag])

    def queued(self, tag: str, job_id: str) -> Queued | None:
        """A repeated submission leaves twins, of which only one does the work: go by the least finished."""
        rows = self._queue[f"rigrun:{tag}"] + (self._queue[job_id] if job_id else [])
        return min(rows, key=lambda row: (slurm.has_ended(row.state), row.state == "FAILED"), default=None)


class Watched(Struct):
    """An attempt that has not been handed back yet."""

    job: Job
    attempt: Attempt
    since: float
    launch: Launch | None = None  # until the cluster is known to have it
    is_due: bool = False  # to be sent with the next visit
    slurm_id: str = ""
    status: Status = Status()
    is_listed: bool = False  # in Slurm's queue
    waiting_for: str = ""  # Slurm's reason
    doubted_since: float | None = None
    doubt_limit: float = 0.0
    is_over: bool = False
    fault: Problem | None = None

    def see(self, sighting: Sighting, settings: Slurm | None, now: float) -> None:
        tag = self.attempt.tag
        self.status = sighting.status(tag)
        self.slurm_id = sighting.started.get(tag) or self.slurm_id
        queued = sighting.queued(tag, self.slurm_id) if self.attempt.on_slurm else None
        if tag in sighting.started or self.status.pid or queued:
            self.launch = None
        if tag in sighting.refused:
            self.end(sighting.refused[tag])
        elif self.launch:
            # Only a queue that was read can show that an unanswered submission never arrived.
            self.is_due = sighting.slurm_answered or not self.attempt.on_slurm
            if settings and now - self.since > settings.queue_timeout:
                self.end(Problem("queue-timeout", f"Slurm did not take it: {sighting.busy or 'no answer'}"))
        elif settings and self.attempt.on_slurm:
            self._see_on_slurm(queued, sighting, settings, now)
        else:
            self._see_direct(sighting, now)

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
        self.slurm_id, self.is_listed = queued.id if queued else self.slurm_id, bool(queued)
        state = queued.state if queued else sighting.accounted.get(self.slurm_id, "")
        self.waiting_for = queued.reason if queued and state == "PENDING" else ""
        is_active = bool(queued) and not slurm.has_ended(state)
        if state in slurm.ENDED_BY_SLURM:
            self.end(slurm.disagreement(state, self.status))
        elif not sighting.slurm_answered:
            silent = Problem("lost", f"Slurm has not answered for {PATIENCE:.0f} s")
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
        elif not self.status.pid and now - self.since > settings.queue_timeout:
            waited = f"{settings.queue_timeout:g} s"
            self.end(Problem("queue-timeout", f"it was still queued after {waited}: {self.waiting_for or state}"))
        else:
            self.doubted_since = None

    def _doubt(self, now: float, limit: float, fault: Problem | None) -> None:
        """Absence alone is no verdict: a status file may be slow to show on a shared disk."""
        if self.doubted_since is None or self.doubt_limit != limit:
            self.doubted_since, self.doubt_limit = now, limit
        if now - self.doubted_since >= limit:
            self.end(fault)


def _lost(sighting: Sighting, message: str) -> Problem:
    return Problem("disk-full", "the cluster's disk is full") if sighting.is_full else Problem("lost", message)
