"""The little that the guard needs to know of processes."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import sys
import threading
from collections import defaultdict
from typing import Collection, Iterable

_SET_DEATH_SIGNAL, _SET_SUBREAPER = 1, 36
_ACCELERATOR_FILE = r"/dev/(?!null|zero|u?random|tty|pts/|ptmx|shm/|console|hugepages/)"


def _prctl(option: int, value: int) -> None:
    with contextlib.suppress(ImportError):  # some Pythons are built without it; the job's end still clears up
        import ctypes

        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    _prctl(_SET_SUBREAPER, 1)


def end_with_parent() -> None:
    _prctl(_SET_DEATH_SIGNAL, signal.SIGKILL)


def parent_of(pid: int) -> int:
    """0 if it is dead."""
    with contextlib.suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as file:
        state, parent = file.read().rpartition(b")")[2].split()[:2]
        return 0 if state == b"Z" else int(parent)
    return 0


def descendants(root: int, but: Collection[int] = ()) -> list[int]:
    """The living ones, without the families of `but`."""
    children = defaultdict(list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if pid not in but:
            children[parent_of(pid)].append(pid)
    found = [root]
    for pid in found:
        found += children.pop(pid, ())
    return found[1:]


def started_by(test: str) -> list[int]:
    """Those of our descendants that inherited pytest's note of it."""
    found, note = [], os.fsencode(f"PYTEST_CURRENT_TEST={test} (")
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            found += [pid] * (note in file.read())
    return found


def send(number: int, pids: Iterable[int]) -> None:
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)


def why_not_fork() -> str:
    """What a script that calls pytest.main may have done, and a forked process could not go on with."""
    if threading.active_count() > 1:
        return "started a thread"
    for descriptor in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if re.match(_ACCELERATOR_FILE, path := os.readlink(f"/proc/self/fd/{descriptor}")):
                return f"opened {path}"
    is_pytest_itself = re.search(r"(^|/)py\.?test(-3|/__main__\.py)?$", sys.argv[0])
    return "started a process" if not is_pytest_itself and descendants(os.getpid()) else ""
