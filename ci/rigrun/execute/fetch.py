"""Brings attempts' folders from their cluster into the run's own."""

import base64
import os
import stat
from collections.abc import Sequence
from pathlib import Path

from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt, AttemptResult
from rigrun.execute.lifecycle import RunOnHost
from rigrun.hosts.process import Completed
from rigrun.node import tracking
from rigrun.node.collect import File
from rigrun.node.status import read_status
from rigrun.plan.job import Job
from rigrun.results import Problem, Reason

_COPYING = ("-rlpt", "--chmod=Du+rwx,Fu+rw,Fug-s", "--no-implied-dirs", "--ignore-missing-args", "--timeout=120")


def fetch(run: RunOnHost, attempts: Sequence[Attempt], folder: Path, timeout: float | None = None) -> Completed:
    if run.host.cluster.runs_in_place or not attempts:
        return Completed(0, b"", b"")
    places = ["--from0", "--files-from=-", run.host.address(f"{run.folder}/"), f"{folder}/"]
    listed = "\0".join(attempt.folder for attempt in attempts).encode()
    return run.host.rsync([*_COPYING, *places], feed=listed, timeout=timeout)


def unpack(files: Sequence[File], folder: Path) -> None:
    """A small folder, which came with the news of its attempt's end."""
    for file in files:
        path = folder / file.path
        if ".." in path.parts or not path.is_relative_to(folder):
            raise UserError(f"a cluster sent the file {file.path}, which is outside its job's folder.")
        if stat.S_ISDIR(file.mode):
            path.mkdir(exist_ok=True)
            path.chmod(file.mode | stat.S_IRWXU)
        else:
            write_at(path, 0, file.content)
            path.chmod(file.mode & 0o777 | stat.S_IRUSR | stat.S_IWUSR)
            os.utime(path, ns=(file.modified_ns, file.modified_ns))


def write_at(path: Path, offset: int, content: str) -> None:
    """In place, as `invoke logs` may be following the file."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.seek(offset)
        file.write(base64.b64decode(content))
        file.truncate()


def collect_stopped(
    run: RunOnHost, stopped: Sequence[tuple[Job, Attempt]], folder: Path, timeout: float
) -> list[AttemptResult]:
    """How these attempts ended, now that their run has been stopped. Results get `timeout` seconds to come back."""
    fetched = fetch(run, [attempt for _, attempt in stopped], folder, timeout)
    statuses = {attempt.tag: read_status(folder / attempt.folder) for _, attempt in stopped}
    if fetched.status:  # a part of a job's results must not be judged as the whole
        faults = dict.fromkeys(statuses, Problem(Reason.CANCELLED, "its results had not come back"))
    else:
        exited = [(job, at) for job, at in stopped if at.is_batch and statuses[at.tag].state == Reason.EXIT]
        faults = _ask_scheduler(run, [run.watch_for(job, at, folder) for job, at in exited], timeout / 2)
    return [AttemptResult(attempt=at, status=statuses[at.tag], fault=faults.get(at.tag)) for _, at in stopped]


def _ask_scheduler(run: RunOnHost, watches: list[tracking.Watch], timeout: float) -> dict[str, Problem]:
    try:
        faults = run.host.remote(tracking.confirm_ends, timeout)(watches) if watches else {}
    except UserError:
        faults = dict.fromkeys((watch.tag for watch in watches), tracking.UNCONFIRMED)
    return {tag: Problem(*fault) for tag, fault in faults.items()}
