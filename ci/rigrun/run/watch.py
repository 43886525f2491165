"""Looks into a run, live or over, and changes nothing."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from rigrun.console.status import AWAITING_ATTACH, DETACHED, JobStatus, RunStatus
from rigrun.console.text import discard_output
from rigrun.console.usage import live_usage
from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt, why_queued
from rigrun.node.events import Ended
from rigrun.node.status import USAGE, Status, read_status
from rigrun.plan.job import Job
from rigrun.plan.select import matching
from rigrun.results import JOURNAL, Reason
from rigrun.run.detached.follow import Follower, following
from rigrun.run.journal import is_live, read_state
from rigrun.run.state import State, places_of

_FOLLOW_EVERY = 0.1


def describe_run(folder: Path) -> RunStatus:
    state, live = read_state(folder), is_live(folder)
    if not live and not state.run.ended:
        state = read_state(folder)  # it may have finished just now
    condition = "finished" if state.run.ended else "running" if live else "killed"
    with _following(folder, state) as follower:
        ended: dict[str, JobStatus] = {}
        if follower:
            for attempt in follower.add_to(state, state.planned.jobs, ("status", USAGE)):
                if finished := follower.finished.get(attempt.tag):
                    ended[attempt.job] = _describe_end(state.jobs[attempt.job], finished.ended)
            condition = "running" if live else AWAITING_ATTACH if follower.is_over else DETACHED
            live = live or not follower.is_over
        jobs = [ended.get(job.id) or _describe_job(folder, state, job, is_live=live) for job in state.planned.jobs]
    return RunStatus(state.run.id, str(folder), condition, state.run.rehearsal, jobs)


def _following(folder: Path, state: State) -> AbstractContextManager[Follower | None]:
    return following(folder, state, places_of(state)) if state.detached else nullcontext()


def _describe_end(job: Job, ended: Ended) -> JobStatus:
    status, fault = ended.status, ended.fault
    how = fault.reason if fault else f"exit {status.code}" if status.state == Reason.EXIT else status.state
    return JobStatus(job.suite, job.name, "ended", status.seconds, f"{how}; not judged yet")


def _describe_job(folder: Path, state: State, job: Job, *, is_live: bool) -> JobStatus:
    if result := state.results.get(job.id):
        return JobStatus(job.suite, job.name, result.status, result.seconds, result.reason)
    if job.id not in state.open:
        return JobStatus(job.suite, job.name, "pending")
    status = read_status(folder / state.open[job.id].folder)
    if reason := why_queued(folder / state.open[job.id].folder):
        return JobStatus(job.suite, job.name, "queued", reason=reason)
    if status.is_final:
        return JobStatus(job.suite, job.name, "ended", status.seconds, "not judged yet")
    if _is_here(state, job) and _has_vanished(status):
        return JobStatus(job.suite, job.name, "lost")
    if not (is_live or _is_here(state, job)):
        return JobStatus(job.suite, job.name, status.state, reason="when its runner last heard of it")
    seconds = time.time() - status.started if status.started and status.state == "running" else 0.0
    waits = (status.note and f"for {status.note}") or None
    usage = live_usage(folder / state.open[job.id].folder)
    return JobStatus(job.suite, job.name, status.state, round(seconds, 1), waits, usage)


def _is_here(state: State, job: Job) -> bool:
    """Otherwise the run's folder holds only a copy of its status, which may lag."""
    return state.planned.destinations[job.cluster].cluster.runs_in_place


def _has_vanished(status: Status) -> bool:
    if status.host != os.uname().nodename:
        return False
    try:
        return not Path(f"/proc/{status.pid}/cmdline").read_bytes()
    except OSError:
        return True


def _is_running(status: Status) -> bool:
    return bool(status.pid) and not status.is_final and not _has_vanished(status)


def print_logs(folder: Path, pattern: str | None, *, follow: bool) -> None:
    """Each matching job's latest log. Following ends when those jobs have, or the run has."""
    state = read_state(folder)
    jobs = matching(state.planned.jobs, pattern or "*", "--job")
    with _following(folder, state) as follower:
        if follower and not follow:
            follower.add_to(state, jobs, ["log"])
        if not follow and not any(job.id in state.latest for job in jobs):
            raise UserError(f"no job that fits '{pattern or '*'}' has started, so there is no log.")
        try:
            for block in _blocks(folder, jobs, _states(folder, jobs, follower) if follow else [state]):
                sys.stdout.buffer.write(block)
                sys.stdout.buffer.flush()
        except BrokenPipeError:
            discard_output()


def _blocks(folder: Path, jobs: list[Job], states: Iterable[State]) -> Iterator[bytes]:
    printed: dict[str, int] = {}
    followed: dict[str, Attempt] = {}
    current = None
    for state in states:
        for latest in (state.latest[job.id] for job in jobs if job.id in state.latest):
            # The end of an attempt comes before the start of its retry.
            for attempt in dict.fromkeys([followed.get(latest.job, latest), latest]):
                for block in _read_new(folder / attempt.folder / "log", attempt.tag, printed):
                    if attempt.tag != current and (current or len(jobs) > 1):
                        again = f" (attempt {attempt.number})" if attempt.number > 1 else ""
                        yield f"\n==> {attempt.job}{again} <==\n".encode()
                    current = attempt.tag
                    yield block
            followed[latest.job] = latest


def _states(folder: Path, jobs: list[Job], follower: Follower | None) -> Iterator[State]:
    size = 0
    while follower and (state := read_state(folder)).detached:
        shown = follower.add_to(state, jobs, ["log"])
        yield state
        last = {at.job for at in shown if at.tag in follower.finished and not follower.finished[at.tag].again}
        if follower.is_over or all(job.id in last or job.id in state.results for job in jobs):
            return
        time.sleep(1)
    while True:
        live = is_live(folder)
        if size != (size := (folder / JOURNAL).stat().st_size):
            state = read_state(folder)
        attempts = (state.open[job.id] for job in jobs if job.id in state.open and _is_here(state, job))
        unfinished = live or any(_is_running(read_status(folder / attempt.folder)) for attempt in attempts)
        yield state
        if not unfinished or all(job.id in state.results for job in jobs):
            return
        time.sleep(_FOLLOW_EVERY)


def _read_new(log: Path, tag: str, printed: dict[str, int]) -> Iterator[bytes]:
    if log.exists() and log.stat().st_size > printed.get(tag, 0):
        with log.open("rb") as file:
            file.seek(printed.get(tag, 0))
            while block := file.read(1 << 20):
                printed[tag] = file.tell()
                yield block
