"""Starts jobs over ssh, through Slurm, or both. Each visit submits, asks and reads for all jobs at once."""

import contextlib
import os
import shlex
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt, Ending, note_queued, read_status
from rigrun.execute.launch import Launch
from rigrun.execute.launchers.sighting import PATIENCE, Sighting, Watched
from rigrun.execute.lifecycle import RunOnHost
from rigrun.execute.script import render
from rigrun.execute.slurm import INFRASTRUCTURE, sbatch_options
from rigrun.hosts.environment import as_glob
from rigrun.hosts.process import Completed
from rigrun.hosts.shell import assignments, compose
from rigrun.hosts.ssh import SSH_FAILED
from rigrun.plan.job import Job
from rigrun.results import Problem, Reason

_SHORTEST_PAUSE = 0.2
_LONGEST_PAUSE = {True: 10.0, False: 2.0}  # with Slurm, and without
_LIVE_LOGS_EVERY = 1.0
_NOTABLE_WAIT = 5.0
_FETCH_TRIES = 5


class PolledLauncher:
    def __init__(
        self, run: RunOnHost, local_folder: Path, notify: Callable[[str], None], withheld: tuple[str, ...]
    ) -> None:
        self.folder = Path(run.folder)
        self._run = run
        self._slurm = run.host.cluster.slurm
        self._local = local_folder
        self._notify = notify
        self._withheld = withheld
        self._watched: dict[str, Watched] = {}
        self._visited = self._followed = 0.0
        self._changed = self._reached = time.monotonic()
        self._complaint = ""

    def start(self, launch: Launch) -> None:
        folder = self._local / launch.attempt.folder
        (folder / "files").mkdir(parents=True)
        (folder / "job.sh").write_bytes(os.fsencode(render(launch)))
        self._watch(Watched(launch.job, launch.attempt, time.monotonic(), launch, is_due=True))

    def adopt(self, job: Job, attempt: Attempt) -> None:
        (self._local / attempt.folder).mkdir(parents=True, exist_ok=True)
        self._watch(Watched(job, attempt, time.monotonic()))

    def _watch(self, watched: Watched) -> None:
        if not self._watched:
            self._reached = time.monotonic()
        self._watched[watched.attempt.tag] = watched
        self._changed = time.monotonic()

    def next_poll(self) -> float:
        """The longer nothing changes, the longer the pause."""
        if not self._watched:
            return float("inf")
        pause = min((self._visited - self._changed) / 8, _LONGEST_PAUSE[bool(self._slurm)])
        return self._visited + max(_SHORTEST_PAUSE, pause)

    def poll(self) -> list[Ending]:
        if time.monotonic() < self.next_poll():
            return []
        endings = []
        if self._visit(timeout=300):
            endings = self._hand_back([watched for watched in self._watched.values() if watched.is_over])
            self._follow_logs()
        self._visited = time.monotonic()
        return endings

    def collect(self, stopped: Sequence[tuple[Job, Attempt]], timeout: float) -> list[Ending]:
        fetched = self._fetch([attempt.folder for _, attempt in stopped], timeout=timeout)
        statuses = {attempt.tag: read_status(self._local / attempt.folder) for _, attempt in stopped}
        if fetched.status:  # a part of a job's results must not be judged as the whole
            unfetched = Problem(Reason.CANCELLED, "its results had not come back")
            return [Ending(attempt=a, status=statuses[a.tag], fault=unfetched) for _, a in stopped]
        for job, attempt in stopped:
            if attempt.on_slurm and statuses[attempt.tag].state == "exit":
                self._watch(Watched(job, attempt, time.monotonic()))
        if self._watched:
            self._visit(timeout / 2)
        unconfirmed = Problem(Reason.CANCELLED, "Slurm had not confirmed its end")
        faults = {tag: watched.fault if watched.is_over else unconfirmed for tag, watched in self._watched.items()}
        return [Ending(attempt=a, status=statuses[a.tag], fault=faults.get(a.tag)) for _, a in stopped]

    def _visit(self, timeout: float) -> bool:
        going = [watched for watched in self._watched.values() if not watched.is_over]
        script = self._script(going)
        for watched in going:
            watched.is_due = False
        done = self._run.host.run(script, timeout=timeout)
        if not self._is_reached(done):
            return False
        sighting, now = Sighting(done.text), time.monotonic()
        silent = any(watched.attempt.on_slurm for watched in going) and not sighting.slurm_answered
        self._complain(sighting.busy or ("Slurm does not answer" if silent else ""))
        for watched in going:
            before = (watched.status.state, watched.waiting_for, watched.launch is None)
            watched.see(sighting, self._slurm, now)
            if watched.is_over or before != (watched.status.state, watched.waiting_for, watched.launch is None):
                self._changed = now
            if watched.waiting_for != before[1]:
                note_queued(self._local / watched.attempt.folder, watched.waiting_for)
            if now - watched.since > _NOTABLE_WAIT and watched.waiting_for not in ("", "None", watched.announced):
                watched.announced = watched.waiting_for
                self._notify(f"queued   {watched.job.name}  {watched.waiting_for}")
        return True

    def _script(self, going: list[Watched]) -> str:
        fragments = ("execute/processes.sh", "execute/slurm_jobs.sh", "execute/tick.sh")
        parts = [compose(*fragments, folder=self._run.folder, withheld=self._withheld)]
        parts += [_start_call(watched.launch) for watched in going if watched.launch and watched.is_due]
        if any(watched.attempt.on_slurm for watched in going):
            parts.append("ask_slurm")
        for attempt in (watched.attempt for watched in going):
            look = "look_on_slurm" if attempt.on_slurm else "look_directly"
            parts.append(shlex.join([look, attempt.tag, attempt.folder]))
        if any(watched.doubted_since is not None for watched in going):
            parts.append("free_space")
        return "\n".join([*parts, "ask_accounting"])

    def _is_reached(self, done: Completed) -> bool:
        """Jobs carry on by themselves through a lost connection, so only a long silence ends the wait for them."""
        if not done.status:
            self._reached = time.monotonic()
            return True
        self._complain(done.complaint)
        if time.monotonic() - self._reached > PATIENCE:
            raise UserError(f"cluster '{self._run.host.name}' has not answered for {PATIENCE:.0f} s: {done.complaint}")
        return False

    def _complain(self, complaint: str) -> None:
        if bool(complaint) != bool(self._complaint):
            self._notify(f"{self._run.host.name}: {f'{complaint}; trying on' if complaint else 'answers again'}")
        self._complaint = complaint

    def _hand_back(self, over: list[Watched]) -> list[Ending]:
        """Each try follows a visit that succeeded, so a fetch that keeps failing is not the connection's fault."""
        for watched in over:
            if not (watched.status.is_final or watched.is_refused or watched.failed_fetches):
                with contextlib.suppress(UserError):  # the run's end tries again
                    self._run.stop_attempt(watched.attempt)
        together = self._fetch([watched.attempt.folder for watched in over])
        endings = []
        for watched in over:
            alone = self._fetch([watched.attempt.folder]) if together.status not in (0, SSH_FAILED) else together
            if alone.status:
                watched.failed_fetches += 1
                if watched.failed_fetches < _FETCH_TRIES:
                    continue
                unfetched = Problem(Reason.NO_RESULTS, f"its results could not be brought back: {alone.complaint}")
                watched.fault = watched.fault or unfetched
            endings.append(self._ending(self._watched.pop(watched.attempt.tag)))
        return endings

    def _ending(self, watched: Watched) -> Ending:
        note_queued(self._local / watched.attempt.folder, "")
        is_the_clusters = watched.fault and watched.fault.reason in INFRASTRUCTURE
        retries = self._slurm.retries if self._slurm and is_the_clusters else 0
        return Ending(
            attempt=watched.attempt,
            status=watched.status,
            fault=watched.fault,
            retries=retries,
            was_seen_going=watched.was_seen_going,
        )

    def _follow_logs(self) -> None:
        if time.monotonic() - self._followed >= _LIVE_LOGS_EVERY:
            begun = [watched.attempt.folder for watched in self._watched.values() if watched.status.pid]
            self._fetch([f"{folder}/{name}" for folder in begun for name in ("log", "status")], "--append", timeout=20)
            self._followed = time.monotonic()

    def _fetch(self, paths: list[str], *options: str, timeout: float | None = None) -> Completed:
        if not paths:
            return Completed(0, b"", b"")
        copying = ["-rlpt", "--chmod=Du+rwx,Fu+rw", "--no-implied-dirs", "--ignore-missing-args", "--timeout=120"]
        places = ["--from0", "--files-from=-", self._run.host.address(f"{self.folder}/"), f"{self._local}/"]
        return self._run.host.rsync([*copying, *options, *places], feed="\0".join(paths).encode(), timeout=timeout)


def _start_call(launch: Launch) -> str:
    values = assignments(
        tag=launch.attempt.tag,
        place=launch.attempt.folder,
        script=render(launch),
        secrets=[f"{name}={value}" for name, value in launch.secrets.items()],
        inherited=as_glob((*launch.inherited, "SBATCH_*")),
        options=sbatch_options(launch),
    )
    return values + ("start_on_slurm" if launch.attempt.on_slurm else "start_directly")
