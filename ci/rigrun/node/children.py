"""Runs commands as a child subreaper, and ends all that they leave, whatever its user, session or limits."""

from __future__ import annotations

import contextlib
import math
import os
import select
import signal
import time
from typing import Callable, Mapping, Sequence

from rigrun.node import processes
from rigrun.node.environment import ORIGINAL
from rigrun.node.processes import Process

GRACE = 2.5  # seconds between TERM and KILL
_KILL_SECONDS = 30  # a driver may take long to free a process's memory
_KILL_SECONDS_IF_STOPPED = 1
_STOPPING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_IGNORED_BY_PYTHON_OR_A_SHELL = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT)
_UNSEEN = Process(0, 0, "hidden by /proc", 0)


class Children:
    """This process's descendants. There is one for each process, as it takes over the signals."""

    def __init__(self, tag: str) -> None:
        self.is_asked_to_stop = False
        self.continued = -math.inf  # when the last SIGCONT came, by `time.monotonic`
        self.exit_codes: dict[int, int] = {}
        self._tag = tag
        self._is_subreaper = processes.adopt_orphans()
        processes.tag_children(tag)
        self._signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGCONT, lambda *_: setattr(self, "continued", time.monotonic()))
        for number in _STOPPING:
            signal.signal(number, self._ask_to_stop)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def _ask_to_stop(self, *_: object) -> None:
        self.is_asked_to_stop = True

    def ignore_term(self) -> None:
        """For what is started after an order to stop, which a batch scheduler may yet follow with TERM to all."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str], streams: Mapping[int, int], *, in_foreground: bool = False
    ) -> int:
        """In a process group of its own, so that its `kill 0` spares us. `streams` maps its descriptors to ours."""
        actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in streams.items()]
        group = os.getpgrp() if in_foreground else 0  # only that of a terminal's foreground may read from it
        return os.posix_spawnp(
            command[0],
            list(command),
            env,
            file_actions=actions,
            setpgroup=group,
            setsigdef=_IGNORED_BY_PYTHON_OR_A_SHELL,
        )

    def wait(self, seconds: float, descriptors: Sequence[int] = ()) -> list[int]:
        """Sleeps until a signal comes or a child ends. Returns the descriptors that can be read."""
        ready = select.select([self._signals, *descriptors], [], [], max(0.0, seconds))[0]
        if self._signals in ready:
            os.read(self._signals, 4096)
            self.reap()
        return [descriptor for descriptor in ready if descriptor != self._signals]

    def reap(self) -> bool:
        """True while any child is left."""
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    return True
                if pid in self.exit_codes:
                    self.exit_codes[pid] = 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else status >> 8
        return False

    def expect(self, pid: int) -> None:
        """Its exit code is to be kept. It is -1 until then."""
        self.exit_codes[pid] = -1

    def end_all(self, grace: float, wait: Callable[[float], object], helpers: Sequence[str] = ()) -> list[Process]:
        """TERM, then KILL after `grace` seconds. Returns what could not be ended."""
        left = self.find_left()
        processes.send(signal.SIGTERM, [process for process in left if process.name not in helpers])
        processes.send(signal.SIGCONT, left)
        deadline = time.monotonic() + grace
        while left and time.monotonic() < deadline:
            wait(0.05)
            left = self.find_left(left if self._is_subreaper else None)
        while left:
            left = self.find_left()
            refused = processes.send(signal.SIGKILL, left)
            limit = _KILL_SECONDS_IF_STOPPED if self.is_asked_to_stop else _KILL_SECONDS
            if refused == left or time.monotonic() > deadline + limit:
                break
            wait(0.05)
        return left

    def find_left(self, earlier: list[Process] | None = None) -> list[Process]:
        """A subreaper without a child has no descendant, so most jobs cost no search."""
        has_child = self.reap()
        if self._is_subreaper and not has_child:
            return []
        found = earlier or processes.find_tagged(self._tag, filter(None, [processes.inspect(os.getpid())]))
        return found or ([_UNSEEN] if self.reap() else [])


def confine(parent: int, command: Sequence[str]) -> int:
    """Runs a command, which ends with all that it started when it exits, or when `parent` does."""
    children = Children(processes.new_tag())
    processes.signal_when_parent_ends(signal.SIGTERM)
    pid = children.spawn(command, ORIGINAL, {})
    children.expect(pid)
    while children.exit_codes[pid] < 0 and not children.is_asked_to_stop and os.getppid() == parent:
        children.wait(1)
    left = children.end_all(0.1, children.wait)
    if left:
        raise SystemExit(f"it left {', '.join(process.describe() for process in left)}, which cannot be ended")
    return children.exit_codes[pid]
