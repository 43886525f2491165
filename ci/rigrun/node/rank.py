"""Supervises one node of a job of several. The tree and $JOB_DIR are shared; devices, container and log are its own."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys
import threading

from rigrun.node import processes
from rigrun.node.attempt import Attempt
from rigrun.node.environment import ORIGINAL, inherit
from rigrun.node.files import write_all
from rigrun.node.job import Job
from rigrun.node.messages import decode, encode
from rigrun.node.rank_messages import ALIVE, CALL_OFF, REPORT, Order, Report
from rigrun.node.schedulers import BATCH_SCHEDULERS
from rigrun.node.steps import cleanup, container, devices, image, inputs
from rigrun.node.supervisor import run_steps

SET_UP = (devices.note_node, inputs.find, container.wake_engine, image.resolve, devices.take)
TEAR_DOWN = (devices.leave, cleanup.run_command, cleanup.name_survivors)


def supervise_rank() -> None:
    """Its exit status is 0 once it has reported. Any other makes the launcher kill the other ranks."""
    order: Order = decode(sys.stdin.buffer.readline())
    rank = BATCH_SCHEDULERS[order.job.run.scheduler].rank_of(ORIGINAL)
    job = _own_part(order.job, rank)
    to_relay = os.dup(1)
    os.dup2(2, 1)
    os.makedirs(job.folder)
    processes.become_supervisor_of(job.tag)
    status_file = os.open(os.devnull, os.O_WRONLY)
    attempt = Attempt(job, status_file, inherit(job.inherited, job.withheld), order.secrets, echoes=True)
    attempt.env = {**order.env, "NODE_RANK": str(rank)}
    attempt.readable, attempt.writable = list(order.readable), [*order.writable, job.files]
    is_over = threading.Event()
    listener = threading.Thread(target=_keep_in_touch, args=(attempt, to_relay, is_over), daemon=True)
    listener.start()
    run_steps(attempt, SET_UP, TEAR_DOWN)
    is_over.set()
    listener.join()
    write_all(to_relay, REPORT + encode(Report(rank, attempt.outcome, attempt.devices, attempt.evidence)))
    while os.read(0, 4096):  # a launcher may drop the last output of a task that leaves while input still comes
        pass


def _own_part(job: Job, rank: int) -> Job:
    """Another node cannot pull an image by the id that the first found."""
    own = job.container and job.container._replace(image=job.container.stated_image)
    tag, folder = processes.new_tag(job.run.tag), f"{job.folder}/nodes/{rank}"
    return job._replace(tag=tag, folder=folder, shared_files=job.files, container=own, project=None)


def _keep_in_touch(attempt: Attempt, to_relay: int, is_over: threading.Event) -> None:
    """The job is silent only if all its nodes are."""
    size = 0
    with contextlib.suppress(OSError):
        while not is_over.is_set():
            if select.select([0], [], [], 0.1)[0]:
                if not (heard := os.read(0, 4096)):
                    os.kill(os.getpid(), signal.SIGTERM)
                    return
                attempt.is_called_off |= CALL_OFF in heard
                attempt.end_silence()
            if size < (size := os.path.getsize(f"{attempt.job.folder}/log")):
                write_all(to_relay, ALIVE)
