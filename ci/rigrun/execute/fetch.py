"""Brings attempts' folders from their cluster into the run's own, as far as they fit."""

import base64
import contextlib
import os
import shutil
import stat
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt, AttemptResult
from rigrun.execute.lifecycle import RunOnHost
from rigrun.node import collect, tracking
from rigrun.node.collect import Choice, File
from rigrun.node.status import read_status
from rigrun.node.steps import secrets
from rigrun.plan.job import Job
from rigrun.results import Problem, Reason

_COPYING = ("-lpt", "--sparse", "--chmod=Du+rwx,Fu+rw,Fug-s", "--ignore-missing-args", "--timeout=120")
_LITTLE_ROOM = 16 << 20
_choosing = threading.Lock()
_promised: list[int] = []  # bytes of this machine's disk, to transfers that are under way


class Fetched(NamedTuple):
    problem: Problem | None = None  # its results are not all here
    left_behind: str = ""


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free - sum(_promised)


def has_room(folder: Path) -> bool:
    """For what arrives unasked: a small folder, or the next piece of a log."""
    return free_bytes(folder) > _LITTLE_ROOM


def fetch(
    run: RunOnHost, attempts: Sequence[tuple[Job, Attempt]], folder: Path, timeout: float | None = None
) -> list[Fetched]:
    """Raises if the transfer fails."""
    with contextlib.ExitStack() as promises:
        choices = [promises.enter_context(_chosen(run, job, at, folder, timeout)) for job, at in attempts]
        pairs = list(zip((attempt for _, attempt in attempts), choices, strict=True))
        listed = os.fsencode("\0".join(f"{at.folder}/{path}" for at, choice in pairs for path in choice.paths))
        places = ["--from0", "--files-from=-", run.host.address(f"{run.folder}/"), f"{folder}/"]
        if listed and (done := run.host.rsync([*_COPYING, *places], feed=listed, timeout=timeout)).status:
            raise UserError(done.complaint)
    return [_describe(choice, f"{run.folder}/{attempt.folder} on '{run.host.name}'") for attempt, choice in pairs]


@contextlib.contextmanager
def _chosen(run: RunOnHost, job: Job, attempt: Attempt, folder: Path, timeout: float | None) -> Iterator[Choice]:
    there, spec = run.folder_of(attempt, folder), job.spec
    with _choosing:
        choose = run.host.remote(collect.choose, timeout)
        choice = choose(there, spec.junit, free_bytes(folder), has_reader=bool(spec.reader))
        _promised.append(choice.disk_bytes)
    try:
        yield choice
    finally:
        _promised.remove(choice.disk_bytes)


def _describe(choice: Choice, place: str) -> Fetched:
    if not choice.left:
        return Fetched()
    names = ", ".join(os.fsencode(path).decode(errors="replace") for path in choice.left)
    more = f" and {choice.left_files - len(choice.left):,} more" * (choice.left_files > len(choice.left))
    left = f"{names}{more} ({choice.left_bytes / 2**20:,.1f} MiB) did not fit, and stayed in {place}"
    problem = Problem(Reason.NO_RESULTS, f"not all of its results could be brought back: {left}")
    return Fetched(problem if choice.lacks_results else None, left)


def wait_until_whole(run: RunOnHost, attempt: Attempt) -> Problem | None:
    fault = run.host.remote(collect.wait_until_whole, collect.NFS_SECONDS + 30)(f"{run.folder}/{attempt.folder}")
    return Problem(*fault) if fault else None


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
    run: RunOnHost, stopped: Sequence[tuple[Job, Attempt]], folder: Path, values: Mapping[str, str], timeout: float
) -> list[AttemptResult]:
    """How these attempts ended, now that their run has been stopped. Results get `timeout` seconds to come back."""
    is_remote = not run.host.cluster.runs_in_place
    try:
        for job, at in stopped if values else ():
            scrub = run.host.remote(secrets.scrub_unfinished, timeout)
            scrub(run.folder_of(at, folder), run.work_of(job), at.tag, values)
        fetched = fetch(run, stopped, folder, timeout) if is_remote else [Fetched()] * len(stopped)
    except UserError:  # a part of a job's results must not be judged as the whole
        return [_uncollected(attempt, folder) for _, attempt in stopped]
    statuses = {attempt.tag: read_status(folder / attempt.folder) for _, attempt in stopped}
    exited = [(job, at) for job, at in stopped if at.is_batch and statuses[at.tag].state == Reason.EXIT]
    faults = _ask_scheduler(run, [run.watch_for(job, at, folder) for job, at in exited], timeout / 2)
    return [
        AttemptResult(attempt=at, status=statuses[at.tag], fault=faults.get(at.tag, problem), left_behind=left)
        if left or not at.awaits_files(folder, statuses[at.tag])
        else _uncollected(at, folder)
        for (_, at), (problem, left) in zip(stopped, fetched, strict=True)
    ]


def _uncollected(attempt: Attempt, folder: Path) -> AttemptResult:
    fault = Problem(Reason.CANCELLED, "its results had not come back")
    return AttemptResult(attempt=attempt, status=read_status(folder / attempt.folder), fault=fault, is_collected=False)


def _ask_scheduler(run: RunOnHost, watches: list[tracking.Watch], timeout: float) -> dict[str, Problem]:
    try:
        faults = run.host.remote(tracking.confirm_ends, timeout)(watches) if watches else {}
    except UserError:
        faults = dict.fromkeys((watch.tag for watch in watches), tracking.UNCONFIRMED)
    return {tag: Problem(*fault) for tag, fault in faults.items()}
