"""Finds and signals the processes of attempts on this host.

A living supervisor knows its job's processes as its descendants. In case it is killed, they also carry the attempt's
tag: in a variable, and in a soft limit that Linux ignores, which outlasts `env -i`.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import resource
import shutil
from collections import defaultdict
from typing import Iterable, NamedTuple

from rigrun.node import commands
from rigrun.node.files import read_text
from rigrun.node.status import HOSTNAME

TAG_VARIABLE = "RIGRUN_ATTEMPT"
_IGNORED_LIMITS = (10, resource.RLIMIT_RSS)  # on file locks, and on the resident set
_PR_SET_PDEATHSIG, _PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 1, 15, 36
_NAME = "rig-"
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_prctl = ctypes.CDLL(None).prctl


class Process(NamedTuple):
    pid: int
    parent: int
    name: str
    birth: int  # tells it from a later process with the same pid

    @property
    def is_alive(self) -> bool:
        now = inspect(self.pid)
        return bool(now and now.birth == self.birth)

    def describe(self, host: str = HOSTNAME) -> str:
        return f"process {self.pid} ({self.name}) on {host}"


def inspect(pid: int) -> Process | None:
    """None once it has ended. A zombie whose other threads still run has not."""
    start, _, rest = read_text(f"/proc/{pid}/stat").rpartition(")")
    fields = rest.split()
    if len(fields) < 20 or (fields[0] in "ZX" and int(fields[17]) <= 1):
        return None
    return Process(pid, int(fields[1]), start.partition("(")[2], int(fields[19]))


def list_all() -> list[Process]:
    return list(filter(None, (inspect(int(name)) for name in os.listdir("/proc") if name.isdigit())))


def descendants(pids: Iterable[int], among: Iterable[Process]) -> list[Process]:
    children = defaultdict(list)
    for process in among:
        children[process.parent].append(process)
    found = [child for pid in pids for child in children.pop(pid, [])]
    for process in found:
        found += children.pop(process.pid, [])
    return found


def _control(option: int, value: int | bytes) -> bool:
    zero = ctypes.c_ulong(0)
    return not _prctl(option, ctypes.c_ulong(value) if isinstance(value, int) else value, zero, zero, zero)


def adopt_orphans(adopt: bool = True) -> bool:
    """Makes this process a child subreaper, so that no descendant can leave its tree. An older gVisor refuses."""
    return _control(_PR_SET_CHILD_SUBREAPER, adopt)


def signal_when_parent_ends(number: int) -> None:
    _control(_PR_SET_PDEATHSIG, number)


def become_supervisor_of(tag: str) -> None:
    """Its name holds the tag, in base 36 to fit. `ps` shows it."""
    number, name = int(tag), ""
    while number:
        number, digit = divmod(number, 36)
        name = _DIGITS[digit] + name
    _control(_PR_SET_NAME, (_NAME + name).encode())


def leave_attempt(name: str) -> None:
    """For a fork of a supervisor that is to count neither as one, nor as a part of its job."""
    _control(_PR_SET_NAME, name.encode())
    tag_children(None)


def new_tag(run_tag: str = "") -> str:
    """For work that is no attempt. No run's tags begin with 9, nor does the rest of an attempt's."""
    digits = 16 - len(run_tag)
    return f"{run_tag}9{int.from_bytes(os.urandom(6), 'big') % 10**digits:0{digits}}"


def tag_children(tag: str | None) -> None:
    """In the first limit that can hold it: the other may be finite, or fixed as under gVisor. None takes it away."""
    for limit in _IGNORED_LIMITS:
        with contextlib.suppress(ValueError, OSError):
            hard = resource.getrlimit(limit)[1]
            resource.setrlimit(limit, (int(f"{tag}1") if tag else hard, hard))
            if tag:
                return


def supervised_tag(process: Process) -> str:
    """The attempt that this process supervises, if any. Release 0.1 marked its supervisors by the limit."""
    if re.fullmatch(_NAME + "[0-9a-z]{11}", process.name):
        return str(int(process.name[len(_NAME) :], 36))
    return next((mark[:-1] for mark in limit_marks(process) if mark.endswith("0")), "")


def find_tagged(prefix: str, known: Iterable[Process] = ()) -> list[Process]:
    """These attempts' supervisors, what carries their tags or is `known` to be theirs, and all below those."""
    everyone = list_all()
    seen = {(process.pid, process.birth) for process in known}
    marked = [process for process in everyone if (process.pid, process.birth) in seen or _is_tagged(process, prefix)]
    found = dict.fromkeys([*marked, *descendants((process.pid for process in marked), everyone)])
    return [process for process in found if process.pid != os.getpid()]


def _is_tagged(process: Process, prefix: str) -> bool:
    if any(tag.startswith(prefix) for tag in (supervised_tag(process), *limit_marks(process))):
        return True
    return f"\0{TAG_VARIABLE}={prefix}" in "\0" + read_text(f"/proc/{process.pid}/environ")


def limit_marks(process: Process) -> list[str]:
    limits = read_text(f"/proc/{process.pid}/limits")
    if limits:
        return re.findall(r"(?:file locks|resident set) +(\d{18}) ", limits)
    with contextlib.suppress(OSError):  # gVisor has no such file
        return re.findall(r"\((\d{18}),", str([resource.prlimit(process.pid, limit) for limit in _IGNORED_LIMITS]))
    return []


def send(number: int, targets: Iterable[Process]) -> list[Process]:
    """Returns those that are beyond our rights. A job that became another user through sudo is reached the same way."""
    refused = []
    for process in targets:
        try:
            if process.is_alive:
                os.kill(process.pid, number)
        except ProcessLookupError:  # noqa: PERF203
            pass
        except PermissionError:
            refused.append(process)
    if refused and shutil.which("sudo"):
        pids = [str(process.pid) for process in refused]
        if not commands.run(["sudo", "-n", "kill", f"-{number:d}", *pids], 1).status:
            return []
    return refused
