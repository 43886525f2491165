"""What a run keeps under a cluster's root, and how it is stopped. Its id is all that this needs, after any crash."""

from __future__ import annotations

import contextlib
import os
import threading
import time

from rigrun.node import processes, stop_files
from rigrun.node.containers import docker
from rigrun.node.errors import NodeError
from rigrun.node.files import read_text, remove, replace_text, touch, write_text
from rigrun.node.job import Job, Run
from rigrun.node.packing.board import Board
from rigrun.node.schedulers import BATCH_SCHEDULERS, DIRECT, direct
from rigrun.node.schedulers.base import UnavailableError
from rigrun.node.status import HOSTNAME
from rigrun.node.wording import some

_LEASE_SLACK = 86400


def open_run(run: Run, uses: list[str], seconds: int = _LEASE_SLACK) -> None:
    """Withdraws any earlier order to stop, and tells `invoke clean` what the run needs."""
    os.makedirs(run.folder, 0o700, exist_ok=True)
    remove(f"{run.folder}/stop")
    write_text(f"{run.folder}/uses", "".join(f"{path}\n" for path in uses), os.O_APPEND)
    write_text(f"{run.folder}/lease", f"{int(time.time()) + seconds}\n")
    for path in (run.folder, *uses):
        touch(path)


def extend_lease(job: Job, seconds: float) -> None:
    lease, until = read_text(f"{job.run.folder}/lease").strip(), int(time.time() + seconds) + _LEASE_SLACK
    with contextlib.suppress(OSError):  # it must not cost the job, if the cache was removed or its disk is full
        if not lease.isdigit() or until > int(lease) + _LEASE_SLACK / 2:
            replace_text(f"{job.run.folder}/lease", f"{until}\n")


def ping(run: Run) -> None:
    """Answers only while the root does."""
    os.path.exists(run.folder)


def stop_run(run: Run, patience: float) -> None:
    """Ends every process, batch job and container of the run, or says what is left."""
    stop_files.order_stop(run, None)
    try:
        _stop(run, run.tag, patience, check_survivors=True)
    finally:
        with contextlib.suppress(OSError):
            remove(f"{run.folder}/secrets")
    for name in ("lease", "scratch"):  # a killed supervisor leaves its container's /tmp, which may hold a secret
        with contextlib.suppress(OSError):
            remove(f"{run.folder}/{name}")


def stop_attempt(run: Run, tag: str) -> None:
    stop_files.order_stop(run, tag)
    _stop(run, tag, direct.SUPERVISOR_SECONDS, check_survivors=False)


def _stop(run: Run, tag_prefix: str, patience: float, *, check_survivors: bool) -> None:
    deadline = time.monotonic() + patience
    problems: list[str] = []
    queued: list[str] = []

    def cancel_batch_jobs() -> None:
        """On any cluster, as a job may have submitted some."""
        try:
            seconds = deadline - time.monotonic()
            queued[:] = [job for each in BATCH_SCHEDULERS.values() for job in each.cancel(run, tag_prefix, seconds)]
        except UnavailableError as error:
            problems.append(f"{error}, so queued jobs may remain")

    Board(run).withdraw(tag_prefix, patience)
    recorded = stop_files.read_survivors(run) if check_survivors else []
    running = processes.find_tagged(tag_prefix, [process for host, process in recorded if host == HOSTNAME])
    survivors = []
    if running:  # the supervisors on this host stop while the scheduler stops the others
        cancelling = threading.Thread(target=cancel_batch_jobs)
        cancelling.start()
        survivors = direct.end_processes(tag_prefix, direct.SUPERVISOR_SECONDS, running)
        stop_files.record_survivors(run, survivors)
        cancelling.join()
    if not problems:  # now that nothing here can submit any more
        cancel_batch_jobs()
    left = [*(process.describe() for process in survivors), *queued]
    recorded = stop_files.read_survivors(run) if check_survivors else []
    elsewhere = [process.describe(host) for host, process in recorded if host != HOSTNAME]
    try:
        left += [f"container {name}" for name in docker.remove_all(run.engine, tag_prefix)] if run.engine else []
    except NodeError as error:
        problems += [str(error)] if run.scheduler == DIRECT else []  # a login node need not have a working engine
    if left:
        problems.append(f"{some(left)} could not be ended")
    if elsewhere:
        problems.append(f"{some(elsewhere)} could not be ended; once that is done, remove {run.folder}/survivors")
    if problems:
        raise NodeError("; ".join(problems))


def close_run(run: Run, *, keep_trees: bool) -> None:
    for path in [f"{run.folder}/{name}" for name in ("lease", "secrets", "scratch")] if keep_trees else [run.folder]:
        with contextlib.suppress(OSError):  # `invoke clean` names what stays
            remove(path)
