"""Looks into a run, live or over, and changes nothing."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rigrun.console.status import JobStanding, RunStanding
from rigrun.errors import UserError
from rigrun.execute.attempt import read_status
from rigrun.plan.job import Job
from rigrun.plan.select import matching
from rigrun.run.journal import FILE, State, is_live, read_state

_FOLLOW_EVERY = 0.1


def describe_run(folder: Path) -> RunStanding:
    state = read_state(folder)
    condition = "finished" if state.run.ended else "running" if is_live(folder) else "killed"
    jobs = [_describe_job(folder, state, job) for job in state.planned.jobs]
    return RunStanding(state.run.id, str(folder), condition, state.run.rehearsal, jobs)


def _describe_job(folder: Path, state: State, job: Job) -> JobStanding:
    if result := state.results.get(job.id):
        return JobStanding(job.suite, job.name, result.status, result.seconds, result.reason)
    if job.id not in state.open:
        return JobStanding(job.suite, job.name, "pending")
    status = read_status(folder / state.open[job.id].folder)
    if status.is_final:
        return JobStanding(job.suite, job.name, "ended", status.seconds, "not judged yet")
    seconds = time.time() - status.started if status.started and status.state == "running" else 0.0
    return JobStanding(job.suite, job.name, status.state, round(seconds, 1))


def print_logs(folder: Path, pattern: str | None, *, follow: bool) -> None:
    """Each matching job's latest log. Following ends when those jobs have, or the run has."""
    state = read_state(folder)
    jobs = matching(state.planned.jobs, pattern or "*", "--job")
    if not follow and not any(job.id in state.latest for job in jobs):
        raise UserError(f"no job that fits '{pattern or '*'}' has started, so there is no log.")
    printed: dict[Path, int] = {}
    current = None
    for now in _states(folder, jobs) if follow else [state]:
        for job in (job for job in jobs if job.id in now.latest):
            log = folder / now.latest[job.id].folder / "log"
            for block in _news(log, printed):
                if len(jobs) > 1 and current != log:
                    sys.stdout.buffer.write(f"\n==> {job.id} <==\n".encode())
                current = log
                sys.stdout.buffer.write(block)
        sys.stdout.buffer.flush()


def _states(folder: Path, jobs: list[Job]) -> Iterator[State]:
    size = 0
    while True:
        live = is_live(folder)
        if size != (size := (folder / FILE).stat().st_size):
            state = read_state(folder)
        attempts = (state.open[job.id] for job in jobs if job.id in state.open)
        going = live or any(not read_status(folder / attempt.folder).is_final for attempt in attempts)
        yield state
        if not going or all(job.id in state.results for job in jobs):
            return
        time.sleep(_FOLLOW_EVERY)


def _news(log: Path, printed: dict[Path, int]) -> Iterator[bytes]:
    if log.exists() and log.stat().st_size > printed.get(log, 0):
        with log.open("rb") as file:
            file.seek(printed.get(log, 0))
            while block := file.read(1 << 20):
                printed[log] = file.tell()
                yield block
