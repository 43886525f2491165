"""Finds work on a job's devices that is certainly not the job's."""

from __future__ import annotations

import os
import re
from typing import Sequence

from rigrun.node import processes
from rigrun.node.accelerators.state import Client
from rigrun.node.files import read_text

_IN_CONTAINER = re.compile(r"docker|containerd|libpod|crio")


class Strangers:
    def __init__(self, tag: str) -> None:
        self._tag = tag
        self._ours: set[int] = set()
        self._undecided: set[int] = set()  # in a container that the job may have started
        self._unseen: set[int] = set()  # in the last sample, but not among the processes

    def find(self, clients: Sequence[Client]) -> Client | None:
        working = [it for it in clients if it.is_work and it.pid not in self._ours | self._undecided]
        seen = {it.pid: process for it in working if (process := processes.inspect(it.pid))}
        if seen:
            self._ours |= {process.pid for process in processes.find_tagged(self._tag)} & seen.keys()
        unseen_before, self._unseen = self._unseen, {it.pid for it in working} - seen.keys()
        for client in (it for it in working if it.pid not in self._ours):
            process = seen.get(client.pid)
            if process and _may_be_started_for_us(process):
                self._undecided.add(client.pid)
            # From inside a container the tool's pids mean nothing, unless the job's own are among them.
            elif process.is_alive if process else self._ours and client.pid in unseen_before:
                return client
        return None


def belongs_to_no_job(pid: int) -> bool:
    """For certain. Only a process that is in sight, and in no container, shows whether a job started it."""
    process = processes.inspect(pid)
    return bool(process and not _is_contained(pid) and not processes.limit_marks(process))


def _may_be_started_for_us(process: processes.Process) -> bool:
    """By a daemon, so that it is no descendant."""
    supervisor = processes.inspect(os.getpid())
    return bool(_is_contained(process.pid) and supervisor and process.birth >= supervisor.birth)


def _is_contained(pid: int) -> bool:
    group = read_text(f"/proc/{pid}/cgroup")
    return bool(_IN_CONTAINER.search(group)) and group != read_text("/proc/self/cgroup")
