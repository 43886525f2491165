"""An attempt's status file: one tab-separated line for each state that it reaches."""

from __future__ import annotations

import os
import time
from typing import NamedTuple, Sequence

from rigrun.node.files import read_text
from rigrun.node.pytest_plugin.records import COUNT

WAITING, RUNNING, CACHED = "waiting", "running", "cached"
USAGE = "usage.json"  # beside it, while the command runs on devices
_LONGEST_USAGE = 1000
SHORT_OF_DEVICES = "sound and unused devices: "  # begins the note of a job that other jobs need not wait for
CLOCK_SKEW = 120  # seconds by which a file server's clock may lag a node's
HOSTNAME = os.uname().nodename


class Status(NamedTuple):
    """What the supervisor last recorded. `state` is one of the three above, or the value of a `Reason`."""

    state: str = WAITING
    code: int | None = None
    started: float | None = None
    seconds: float = 0.0
    pid: int | None = None
    host: str = ""
    devices: Sequence[str] = ()
    note: str = ""  # what it waits for, or what more there is to say of its end
    nodes: str = ""  # with commas, if its scheduler gave it several

    @property
    def is_final(self) -> bool:
        return self.state not in (WAITING, RUNNING)


def format_line(state: str, code: int | None, devices: Sequence[str], note: str) -> str:
    fields = (state, "" if code is None else code, f"{time.time():.6f}", os.getpid(), HOSTNAME, ",".join(devices))
    printable = " ".join(note.split()).encode(errors="replace").decode()
    return "\t".join([*map(str, fields), printable]) + "\n"


def claim_status(folder: str) -> int:
    """Opens the file for its one writer. Raises FileExistsError for a second."""
    return os.open(f"{folder}/status", os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)


def read_status(folder: str | os.PathLike[str]) -> Status:
    return parse_status(read_text(f"{folder}/status"))


def read_usage(folder: str | os.PathLike[str]) -> str:
    return _read_start(f"{folder}/{USAGE}")


def read_test_count(folder: str | os.PathLike[str]) -> str:
    return _read_start(f"{folder}/{COUNT}")


def _read_start(path: str) -> str:
    """Empty if there is no such file."""
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read(_LONGEST_USAGE)
    except OSError:
        return ""


def parse_status(text: str) -> Status:
    """A line counts only once it is whole."""
    try:
        records = [line.split("\t") for line in text.split("\n")[:-1]]
        times = {record[0]: float(record[2].replace(",", ".")) for record in records}
        state, code, _, pid, host, devices, *note = records[-1]
        started = times.get(RUNNING, times[state])
        return Status(
            state=state,
            code=int(code) if code else None,
            started=started,
            seconds=round(max(0.0, times[state] - started), 3),
            pid=int(pid),
            host=host,
            devices=tuple(devices.split(",")) if devices else (),
            note=" ".join(note),
        )
    except (IndexError, ValueError):
        return Status()
