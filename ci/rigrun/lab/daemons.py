"""Starts daemons, and ends them with all their descendants and nothing else."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec


class Process(NamedTuple):
    """With its birth, a pid cannot be taken for a later process's, even after a reboot."""

    pid: int
    birth: str

    @property
    def is_alive(self) -> bool:
        return bool(self.birth) and self == identify(self.pid)

    def send(self, ending: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            if self.is_alive:
                os.kill(self.pid, ending)


class Daemon(NamedTuple):
    keeper: Process
    process: Process


def identify(pid: int) -> Process:
    fields = _stat(pid)
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return Process(pid, f"{boot} {fields[19].decode()}" if fields and fields[0] != b"Z" else "")


def _stat(pid: int) -> list[bytes]:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return []


def descendants(ancestors: Iterable[Process]) -> list[Process]:
    children = defaultdict(list)
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit() and (fields := _stat(int(entry.name))):
            children[int(fields[1])].append(int(entry.name))
    found = [child for ancestor in ancestors if ancestor.is_alive for child in children.pop(ancestor.pid, [])]
    for pid in found:
        found += children.pop(pid, [])
    return [identify(pid) for pid in found]


def start(command: Sequence[str], env: Mapping[str, str], *, log: Path, record: Path) -> None:
    keeper = [sys.executable, "-IS", str(Path(__file__).with_name("keeper.py")), *command]
    with log.open("ab") as errors:
        pids = subprocess.check_output(
            keeper, stdin=subprocess.DEVNULL, stderr=errors, env=env, cwd="/", start_new_session=True
        )
    if pids:
        record.write_bytes(msgspec.json.encode([identify(int(pid)) for pid in pids.split()]))


def recorded(record: Path) -> Daemon | None:
    try:
        return msgspec.json.decode(record.read_bytes(), type=Daemon)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def stop(daemons: Sequence[Daemon], patience: float = 3) -> list[Process]:
    """Returns what even KILL could not end. A keeper leaves by itself, after the last process below it."""
    everyone = [process for daemon in daemons for process in daemon]

    def all_gone(ending: signal.Signals | None = None) -> bool:
        if ending:
            for process in {*descendants(everyone), *(daemon.process for daemon in daemons)}:
                process.send(ending)
        return not any(process.is_alive for process in everyone)

    all_gone(signal.SIGTERM)
    if not wait_until(all_gone, patience):
        wait_until(lambda: all_gone(signal.SIGKILL), 10)
    return descendants(everyone)


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.03)
    return True
