"""Asks the vendor's tool about a host's devices, once for all the jobs on that host.

Whoever needs a newer snapshot than the last takes a lock, samples, and leaves the answer for the others. That happens
in a process which is not below the supervisor, so that a tool that hangs is never taken for a part of the job.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import signal
import threading
import time
from typing import Mapping, NamedTuple, NoReturn, Sequence

from rigrun.node import commands, processes
from rigrun.node.accelerators import ACCELERATORS
from rigrun.node.accelerators.base import Accelerator, Device, ToolHangsError
from rigrun.node.accelerators.state import State
from rigrun.node.errors import NodeError
from rigrun.node.files import read_text, replace_text, write_all
from rigrun.node.forking import fork
from rigrun.node.job import Job
from rigrun.node.locks import lock_folder
from rigrun.node.messages import decode, encode
from rigrun.node.shell import site_environment, with_variables

PATIENCE = 10.0  # for the tool's answer


class Snapshot(NamedTuple):
    began: float = 0.0
    cost: float = 0.0  # in seconds of CPU
    states: Mapping[str, State] = {}  # by every name of each device
    devices: Sequence[Device] = ()
    absence: str = ""  # why the host seems to have no device
    hang: str = ""

    def answers(self, since: float) -> bool:
        return since <= self.began <= time.time()


class Sampler:
    def __init__(self, job: Job, kind: str, node: str) -> None:
        # A batch job's control group may show it only its own devices, numbered from 0.
        view = "".join(re.findall(r"/job(_\d+)", read_text("/proc/self/cgroup"))[:1])
        self.vendor = ACCELERATORS[kind]
        self._folder = lock_folder(job, f"sampler-{kind}-{node}{view}")
        self._asked = 0.0
        requests, self._requests = os.pipe()
        os.set_blocking(self._requests, False)
        processes.adopt_orphans(adopt=False)
        if not (middle := fork()):
            if not os.fork():
                _serve(requests, self._folder, self.vendor, with_variables(job.site_setup, job.env))
            os._exit(0)
        os.waitpid(middle, 0)
        processes.adopt_orphans()
        os.close(requests)

    def latest(self, since: float = 0.0) -> Snapshot:
        """If it is older than `since`, a new one is on its way."""
        snapshot = _read(self._folder)
        if not snapshot.answers(since) and (snapshot.answers(self._asked) or since > self._asked + 1):
            self._asked = since
            with contextlib.suppress(OSError):
                write_all(self._requests, f"{since}\n".encode())
        return snapshot


def _read(folder: str) -> Snapshot:
    try:
        snapshot = decode(os.fsencode(read_text(f"{folder}/snapshot")))
    except (ValueError, TypeError, LookupError, AttributeError, ImportError):  # another version may have written it
        return Snapshot()
    return snapshot if isinstance(snapshot, Snapshot) else Snapshot()


def _write(folder: str, snapshot: Snapshot) -> None:
    with contextlib.suppress(OSError):
        replace_text(f"{folder}/snapshot", encode(snapshot).decode(), 0o644)


def _serve(requests: int, folder: str, vendor: Accelerator, setup: str) -> NoReturn:
    """It ends, with the tool, when the supervisor does."""
    try:
        processes.leave_attempt("rigrun-sampler")
        signal.set_wakeup_fd(-1)
        os.umask(0o022)
        os.dup2(requests, 0)
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        server = _Server(folder, vendor, setup)
        threading.Thread(target=server.run, daemon=True).start()
        while lines := os.read(0, 1 << 16).split():
            server.since = float(lines[-1])
            server.is_asked.set()
        commands.interrupt(for_good=True)
        server.is_sampling.acquire(timeout=2)  # it may just have started another command, which it then ends
    finally:
        os._exit(0)


class _Server:
    def __init__(self, folder: str, vendor: Accelerator, setup: str) -> None:
        self.since = 0.0
        self.is_asked = threading.Event()
        self.is_sampling = threading.Lock()
        self._folder, self._vendor, self._setup = folder, vendor, setup
        self._devices: list[Device] = []

    def run(self) -> None:
        lock = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY)
        while self.is_asked.wait():
            self.is_asked.clear()
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _read(self._folder).answers(self.since):
                with self.is_sampling:
                    snapshot = self._sample()
                if commands.is_interrupted():  # what it got then is not the tool's answer
                    return
                _write(self._folder, snapshot)
            fcntl.flock(lock, fcntl.LOCK_UN)

    def _sample(self) -> Snapshot:
        try:
            env = site_environment(self._setup)  # the set-up may be what puts the tool on PATH
        except NodeError as error:
            return Snapshot(time.time(), absence=str(error))
        began, cpu = time.time(), sum(os.times()[:4])
        hung = Snapshot(began, hang=f"{self._vendor.tools[0].command[0]} has not answered for {PATIENCE:.0f} s")
        alarm = threading.Timer(PATIENCE, _write, [self._folder, hung])
        alarm.start()
        try:
            states = self._vendor.sample(env, self._devices) if self._devices else {}
            if not states or any(state.fault for state in states.values()):
                self._devices = self._vendor.detect(env)
                states = self._vendor.sample(env, self._devices)
        except NodeError as error:
            return hung if isinstance(error, ToolHangsError) else Snapshot(began, absence=str(error))
        finally:
            alarm.cancel()
        named = {name: states[it.id] for it in self._devices if it.id in states for name in it.aliases}
        return Snapshot(began, sum(os.times()[:4]) - cpu, {**named, **states}, self._devices)
