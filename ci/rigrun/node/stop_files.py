"""Files in a run's folder that carry an order to stop, and what could not be stopped.

They reach what no signal can: an attempt that has yet to start, or one on a node that its scheduler has lost.
"""

from __future__ import annotations

import contextlib
import os
from typing import Iterable

from rigrun.node.files import read_text, write_text
from rigrun.node.job import Run
from rigrun.node.messages import decode, encode
from rigrun.node.processes import Process
from rigrun.node.status import HOSTNAME


def order_stop(run: Run, tag: str | None) -> None:
    """Of one attempt, or else of the whole run."""
    with contextlib.suppress(OSError):
        write_text(f"{run.folder}/stop-{tag}" if tag else f"{run.folder}/stop", "")


def is_stopped(run: Run, tag: str) -> bool:
    return any(os.access(f"{run.folder}/{name}", os.F_OK) for name in ("stop", f"stop-{tag}"))


def record_survivors(run: Run, survivors: Iterable[Process]) -> None:
    with contextlib.suppress(OSError):
        for process in survivors:
            write_text(f"{run.folder}/survivors", encode([HOSTNAME, process]).decode(), os.O_APPEND)


def read_survivors(run: Run) -> list[tuple[str, Process]]:
    """With the host of each."""
    lines = read_text(f"{run.folder}/survivors").split("\n")[:-1]
    return list(dict.fromkeys(tuple(decode(line.encode())) for line in lines))
