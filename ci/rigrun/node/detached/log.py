"""The driver's append-only log, written before acting. The launching machine learns of the run from nothing else."""

from __future__ import annotations

import contextlib
import os
import subprocess
from typing import NamedTuple, Sequence, Union

from rigrun.node import heartbeat, processes, stop_files
from rigrun.node.collect import read_part
from rigrun.node.detached.plan import Plan
from rigrun.node.environment import ORIGINAL
from rigrun.node.events import Ended, Progress
from rigrun.node.files import read_text, write_text
from rigrun.node.job import Run
from rigrun.node.messages import decode, encode
from rigrun.node.status import HOSTNAME


class Started(NamedTuple):
    job: str
    number: int
    tag: str
    is_batch: bool
    variant: str


class Finished(NamedTuple):
    ended: Ended
    has_passed: bool  # as far as the driver can tell
    again: bool  # another attempt follows


class Over(NamedTuple):
    time: float
    problem: str = ""  # why the driver left early


Event = Union[Started, Progress, Finished, Over]


class News(NamedTuple):
    events: Sequence[Event]
    offset: int  # to read on from
    is_over: bool  # no more will come
    is_cancelled: bool


def start_driver(plan: Plan, python: str, program: str) -> None:
    """Once, however often it is asked. The plan goes through a pipe, as it holds the secrets."""
    with contextlib.suppress(FileExistsError):
        write_text(plan.log, "", os.O_EXCL)
        command, nowhere = [python, "-IS", "-X", "utf8", program, "drive"], subprocess.DEVNULL
        driver = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env=ORIGINAL, start_new_session=True
        )
        assert driver.stdin
        write_text(f"{plan.log}.driver", encode([HOSTNAME, processes.inspect(driver.pid)]).decode())
        with driver.stdin as pipe:
            pipe.write(encode(plan))


def append(log: str, event: Event) -> None:
    write_text(log, encode(event).decode(), os.O_APPEND)


def read(run: Run, log: str, offset: int) -> News:
    is_over = not _is_driver_alive(log)  # before the log is read, or its last lines could be missed
    text = b""
    with contextlib.suppress(FileNotFoundError):
        text = read_part(log, offset, os.path.getsize(log))
    whole = text[: text.rfind(b"\n") + 1]
    events = [decode(line) for line in whole.splitlines()]
    is_over = is_over or any(isinstance(event, Over) for event in events)
    return News(events, offset + len(whole), is_over, stop_files.is_stopped(run, ""))


def _is_driver_alive(log: str) -> bool:
    line = read_text(f"{log}.driver")
    if not line.endswith("\n") or is_dismissed(log):
        return False
    host, process = decode(line.encode())
    return bool(process) and (process.is_alive if host == HOSTNAME else not heartbeat.is_abandoned(log))


def dismiss(log: str) -> None:
    """A driver that only seemed dead, as on a login node that hung, must start nothing more."""
    with contextlib.suppress(FileNotFoundError):
        write_text(f"{log}.dismissed", "")


def is_dismissed(log: str) -> bool:
    return os.path.exists(f"{log}.dismissed") or not os.path.exists(log)
