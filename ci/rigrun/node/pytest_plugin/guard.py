"""One bad test costs one test.

pytest forks before it imports any of the project. The child goes on as pytest. The parent, the guard, follows the
results, ends a test that hangs, records one that crashes, and forks a fresh child for the rest.
"""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
import tempfile
import time
from typing import IO, Mapping, NamedTuple, NoReturn

from . import processes, records
from .records import BAD, COUNT, POISONED, Collection, Result, Settings
from .tracking import Tracked, say

DUMP_STACKS = signal.SIGRTMIN + 7
_TICK = 0.5
_LEAVING_SECONDS = 30  # for fixtures to be torn down on a poisoned device
_STOPPING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Earlier(NamedTuple):
    """What a process takes over from the guard."""

    results: Mapping[str, Result] = {}
    failures: int = 0  # outside the quarantine
    captures: Mapping[str, IO[bytes]] = {}  # files for what tests print, by stream. Empty if there is no guard


def fork(session: str, settings: Settings) -> Earlier:
    """Returns in each child, and never in the guard."""
    if why := processes.why_not_fork():
        print(f"rigrun: this process {why} before pytest began, so a crash or a hang ends all tests", file=sys.stderr)
        return Earlier()
    guard, earlier = _Guard(session, settings), Earlier()
    processes.adopt_orphans()
    while True:
        captures = {stream: tempfile.TemporaryFile() for stream in ("out", "err")}  # noqa: SIM115
        flush_output()
        if not (child := os.fork()):
            processes.end_with_parent()
            return earlier._replace(captures=captures)
        faulthandler.disable()  # the record of a hung job is of no use with the guard's stack
        try:
            earlier = guard.follow(child, captures)
        except OSError as error:  # nothing may unwind into the pytest that the child has gone on with
            say(f"the tests can no longer be followed: {error}")
            _exit(3)


def flush_output() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


class _Guard:
    def __init__(self, session: str, settings: Settings) -> None:
        self._session = session
        self._settings = settings
        self._timeout = settings.test_timeout
        self._strangers = processes.descendants(os.getpid())  # a shell may leave its children to its last command
        self._processes: dict[str, Tracked] = {}
        self._hung: set[int] = set()
        self._collection: Collection | None = None
        self._shown = ""
        self._child = 0
        self._is_stopped = False

    def follow(self, child: int, captures: Mapping[str, IO[bytes]]) -> Earlier:
        """Returns only if a fresh process is to run the rest."""
        self._child = child
        code = self._wait()
        if self._is_stopped:
            _exit(code)
        self._read()
        own = self._processes.get(f"{self._session}/{child}.jsonl")
        for process in self._processes.values():
            printed = "".join(map(_tail, captures.values())) if process is own and own.is_testing else ""
            was_cut_short = process is own and (own.is_testing or own.last == POISONED)
            process.fail(self._why_dead(process, code if process is own else None), printed)
            if was_cut_short:
                code = None
        done = self._count()
        if code is not None or not self._collection:
            _exit(code or 0)
        self._end_leftovers()
        is_over = done >= len(self._collection.wanted) and not self._collection.junit  # which a process must write
        results = dict(records.read_results(self._session))
        failed = sum(it.status in BAD and not self._settings.is_quarantined(test) for test, it in results.items())
        if is_over or (failed and self._settings.fail_fast) or 0 < self._collection.maxfail <= failed:
            _exit(min(failed, 1))
        say("the other tests go on in a fresh process")
        return Earlier(results, failed)

    def _wait(self) -> int | None:
        """The child's exit status, or minus its signal."""
        handlers = {number: signal.signal(number, self._stop) for number in _STOPPING}
        handlers[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, _TICK)
        while (ended := os.wait())[0] != self._child:
            pass
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        return -os.WTERMSIG(ended[1]) if os.WIFSIGNALED(ended[1]) else os.WEXITSTATUS(ended[1])

    def _stop(self, number: int, _: object) -> None:
        self._is_stopped = True
        processes.send(number, [self._child])

    def _tick(self, *_: object) -> None:
        self._read()
        for process in self._processes.values():
            process.quiet += _TICK
            limit = self._timeout if process.is_testing else _LEAVING_SECONDS if process.last == POISONED else None
            if process.is_testing and process.pid != self._child and not processes.parent_of(process.pid):
                if not self._is_stopped:
                    process.fail(self._why_dead(process, None))  # a worker of xdist
            elif limit and process.quiet - _TICK >= limit and process.pid not in self._hung:
                self._end_hang(process)
        self._count()
        signal.setitimer(signal.ITIMER_REAL, _TICK)

    def _read(self) -> None:
        self._collection = self._collection or records.read_collection(self._session)
        for path in records.result_files(self._session):
            self._processes.setdefault(path, Tracked(path)).read()

    def _count(self) -> int:
        done, failed = (sum(getattr(it, name) for it in self._processes.values()) for name in ("done", "failed"))
        if self._collection and (text := f"{done} {failed} {len(self._collection.wanted)}") != self._shown:
            self._shown = text
            records.replace_text(f"{self._session}/../../{COUNT}", text)
        return done

    def _end_hang(self, process: Tracked) -> None:
        """It is stopped for the last look, or the test after it could take the blame."""
        if process.pid not in processes.descendants(os.getpid()):
            return
        line = process.last
        processes.send(DUMP_STACKS, [process.pid])
        deadline = time.monotonic() + 2
        while not os.path.getsize(process.stacks) and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.05)
        processes.send(signal.SIGSTOP, [process.pid])
        process.read()
        if process.last == line:
            self._hung.add(process.pid)
            process.end_children()
            processes.send(signal.SIGKILL, [process.pid, *processes.descendants(process.pid)])
        else:
            os.truncate(process.stacks, 0)
            processes.send(signal.SIGCONT, [process.pid])

    def _why_dead(self, process: Tracked, code: int | None) -> str:
        if process.pid in self._hung:
            return f"it ran past its test_timeout of {self._timeout or 0:g} s"
        if code is None:
            return "its process died"
        return f"its process died: {signal.strsignal(-code)}" if code < 0 else f"its process exited with status {code}"

    def _end_leftovers(self) -> None:
        """They may hold the device, or a port."""
        deadline = time.monotonic() + _LEAVING_SECONDS
        while (left := processes.descendants(os.getpid(), self._strangers)) and time.monotonic() < deadline:
            processes.send(signal.SIGKILL, left)
            time.sleep(0.01)


def _tail(file: IO[bytes]) -> str:
    with file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - records.LONGEST_TEXT))
        return file.read().decode(errors="replace")


def _exit(code: int | None) -> NoReturn:
    os._exit(128 - code if code and code < 0 else code or 0)
