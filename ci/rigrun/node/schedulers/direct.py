"""No scheduler: each attempt's supervisor is a process of this host."""

from __future__ import annotations

import gc
import os
import signal
import threading
import time
from typing import Callable, Mapping, NoReturn, Sequence

from rigrun.node import connection, processes
from rigrun.node.allocation import Allocation
from rigrun.node.files import describe_error, write_text
from rigrun.node.forking import fork
from rigrun.node.job import Job
from rigrun.node.processes import Process
from rigrun.node.schedulers.base import Pace, Phase, PollResult, Queue
from rigrun.node.status import HOSTNAME, read_status

PROGRAMS: Sequence[str] = ()
VARIABLES: Sequence[str] = ()
PACE = Pace(shortest=0.2, longest=1.0)
SUPERVISOR_SECONDS = 5.25  # to end its job and run its clean-up
VANISHED = "its supervisor vanished without saying how the job ended"
_children: set[str] = set()  # the tags of those that this process forked, while they live


def check(usual: Allocation, jobs: Mapping[str, Allocation]) -> Queue:
    return Queue()


def submit(job: Job, supervise: Callable[[], int], on_exit: Callable[[], None]) -> None:
    """A fork of this warm process costs a fraction of a new interpreter."""

    def wait() -> None:
        os.waitpid(pid, 0)
        _children.discard(job.tag)
        on_exit()

    pid = fork()
    if not pid:
        _become_supervisor(job, supervise)
    _children.add(job.tag)
    threading.Thread(target=wait, daemon=True).start()


def _become_supervisor(job: Job, supervise: Callable[[], int]) -> NoReturn:
    """It keeps nothing of the connection, which it outlives."""
    try:
        gc.freeze()  # a file of the parent's that was collected later would close a descriptor of ours
        connection.use(None)
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        supervise()
    except Exception as error:  # noqa: BLE001
        write_text(f"{job.folder}/log", f"rigrun: {describe_error(error)}\n", os.O_APPEND)
    finally:
        os._exit(0)


def poll(folders: Mapping[str, str]) -> dict[str, PollResult]:
    return {tag: PollResult(Phase.RUNNING) if tag in _children else _look(tag, at) for tag, at in folders.items()}


def _look(tag: str, folder: str) -> PollResult:
    status = read_status(folder)
    if not status.pid:
        return PollResult(Phase.ABSENT, VANISHED)
    if status.is_final:
        return PollResult(Phase.ENDED)
    if status.host != HOSTNAME:  # another login node behind the same name
        return PollResult(Phase.UNKNOWN, f"its supervisor on {status.host} has not been heard of")
    process = processes.inspect(status.pid)
    if process and processes.supervised_tag(process) == tag:
        return PollResult(Phase.RUNNING)
    return PollResult(Phase.ENDED, VANISHED, ran_here=True)


def end_processes(tag_prefix: str, patience: float, known: Sequence[Process] = ()) -> list[Process]:
    """Supervisors are asked first, so that they clean up and say what happened. Returns what is left."""
    found = processes.find_tagged(tag_prefix, known)
    if not found:
        return []
    supervisors = [process for process in found if processes.supervised_tag(process).startswith(tag_prefix)]
    processes.send(signal.SIGTERM, supervisors)
    processes.send(signal.SIGCONT, supervisors)
    _wait_until_gone(supervisors, patience)
    for number in (signal.SIGTERM, *[signal.SIGKILL] * 4):
        found = processes.find_tagged(tag_prefix, found)
        processes.send(number, found)
        _wait_until_gone(found, 0.25)
    return processes.find_tagged(tag_prefix, found)


def _wait_until_gone(targets: Sequence[Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(process.is_alive for process in targets) and time.monotonic() < deadline:
        time.sleep(0.02)
