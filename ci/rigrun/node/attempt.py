"""An attempt while it runs: its status file, its log, its variables and its commands."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import threading
import time
from typing import Callable, Mapping, NamedTuple, Sequence

from rigrun.node import hangs, processes, stop_files
from rigrun.node.children import GRACE, Children
from rigrun.node.environment import ORIGINAL
from rigrun.node.files import mounts_below, write_all
from rigrun.node.job import Job
from rigrun.node.log import Log
from rigrun.node.masking import mask_text
from rigrun.node.reasons import Reason
from rigrun.node.record import Record
from rigrun.node.seals import Seal
from rigrun.node.status import CACHED, WAITING, claim_status, format_line

LONGEST_WAIT = 24 * 3600  # for a device, a port or another job's build
_TICK = 0.25
_LONGEST_GAP = 1.0
_CLEANUP_IF_CANCELLED = 2.0
_TERM_AFTER_CONT = 2.0
_PIPE_SIZE = 1 << 20  # the most that one can hold


class Outcome(NamedTuple):
    state: str  # CACHED, or a Reason
    code: int | None = None
    note: str = ""

    @property
    def has_passed(self) -> bool:
        return self.state == CACHED or (self.state == Reason.EXIT and self.code == 0)


class EndedEarly(Exception):  # noqa: N818
    """A step has settled the attempt before its command ran."""

    def __init__(self, state: str, note: str = "") -> None:
        self.outcome = Outcome(state, note=note)


class Command(NamedTuple):
    words: Sequence[str]
    env: Mapping[str, str]
    feed: bytes | None = None  # for its input, which then stays open while the supervisor lives
    helpers: Sequence[str] = ()  # names of processes that the others need while they stop, so they get no TERM
    contained: hangs.Contained | None = None


class Attempt:
    def __init__(
        self,
        job: Job,
        status_file: int,
        inherited: Mapping[str, str],
        secrets: Mapping[str, str],
        children: Children | None = None,
        *,
        echoes: bool,
    ) -> None:
        self.job = job
        self.secrets = secrets
        self.inherited = inherited
        self.env = {**job.env, **{name: secrets.get(name, "") for name in job.secrets}}  # steps add to it
        self.devices: list[str] = []
        self.writable: list[str] = []  # more folders that a container must have
        self.is_called_off = False  # as another node has failed. Unlike a cancel, that leaves time to clean up
        self.has_project = False  # in its layer
        self.readable: list[str] = []
        self.claim = ""  # its turn at a cache entry
        self.outcome = Outcome(Reason.SETUP)
        self.evidence = Record()
        self.survivors: list[processes.Process] = []
        self.seals: dict[str, Seal] = {}  # by folder: those of its inputs, as it found them
        self.started = time.time()
        self.running_since = 0.0  # by `time.monotonic`
        self.log = Log(f"{job.folder}/log", secrets.values(), echoes=echoes)
        self.service_log: Log | None = None  # takes the standard output, while it is set
        self.describe_devices: Callable[[], str] = str  # their state now, for the record of a hang
        self.leave_devices: Callable[[], None] = lambda: None
        self.lend_devices: Callable[[Attempt], None] = lambda _: None  # to one of its turns
        self._children = children or Children(job.tag)
        self._status_file = status_file
        self._outputs: dict[int, Log] = {}  # by pipe
        self._waiting_for = ""
        self._began = self._ticked = self._spoke = time.monotonic()

    def for_turn(self, job: Job) -> Attempt:
        """Another run under this supervisor."""
        return Attempt(job, claim_status(job.folder), self.inherited, self.secrets, self._children, echoes=False)

    def close(self) -> None:
        """NFS shows other hosts a file's last writes once it is closed."""
        self.log.close()
        os.close(self._status_file)

    def record(self, state: str, code: int | None = None, note: str = "") -> None:
        """One write of one whole line, which a reader sees either completely or not at all."""
        masked = mask_text(note, self.secrets.values())
        write_all(self._status_file, format_line(state, code, self.devices, masked).encode())

    def say(self, text: str) -> None:
        self.log.write(os.fsencode(f"rigrun: {text}\n"), is_last=True)

    def end_silence(self) -> None:
        self._spoke = time.monotonic()

    def fail(self, reason: Reason, note: str = "") -> None:
        """For a step after the command. A failure of the job itself is the one that is reported."""
        if note:
            self.say(note)
        before = self.outcome
        if not (before.has_passed or self.evidence.also_failed):
            self.evidence = self.evidence._replace(also_failed=reason.value)
        self.outcome = Outcome(reason if before.has_passed else before.state, before.code, before.note or note)

    @property
    def may_pass(self) -> bool:
        """One whose tests failed may yet, if those are quarantined."""
        return self.outcome.has_passed or (self.job.has_results and self.outcome.state == Reason.EXIT)

    @property
    def is_cancelled(self) -> bool:
        return self._children.is_asked_to_stop

    def check_cancelled(self) -> bool:
        if stop_files.is_stopped(self.job.run, self.job.tag):
            self._children.is_asked_to_stop = True
        return self._children.is_asked_to_stop

    def pause(self, seconds: float) -> None:
        """Copies output and looks for an order to stop, until something happens or the time is up."""
        self._copy_output(min(seconds, _TICK))
        if time.monotonic() - self._ticked >= _TICK:
            self._ticked = time.monotonic()
            self.check_cancelled()

    def wait_for(self, what: str) -> None:
        """One round of a step's wait. The status file says what for."""
        if self._children.is_asked_to_stop or self.is_called_off:
            raise EndedEarly(Reason.CANCELLED)
        if time.monotonic() - self._began > LONGEST_WAIT:
            raise EndedEarly(Reason.QUEUE_TIMEOUT, what)
        if what != self._waiting_for:
            self._waiting_for = what
            self.record(WAITING, note=what)
        self.pause(0.1)

    def copy(self, origin: str, target: str, *, is_cleanup: bool = False) -> None:
        """Without whatever is mounted below it."""
        if not os.path.islink(origin) and (mounts := mounts_below(origin)):
            os.makedirs(target, exist_ok=True)
            for name in set(os.listdir(origin)) - mounts:
                self.copy(f"{origin}/{name}", f"{target}/{name}", is_cleanup=is_cleanup)
            shutil.copystat(origin, target)
            return
        copying = Command(["cp", "-aT", "--reflink=auto", origin, target], ORIGINAL)
        outcome = self.execute(copying, "/", LONGEST_WAIT, is_cleanup=is_cleanup)
        if outcome.state == Reason.CANCELLED:
            raise EndedEarly(Reason.CANCELLED)
        if not outcome.has_passed:
            raise OSError(errno.EIO, "it could not be copied", origin)

    def execute(
        self, command: Command, folder: str, timeout: float, silence: float | None = None, *, is_cleanup: bool = False
    ) -> Outcome:
        """Runs a command within its limits, and ends all that it started."""
        if is_cleanup and self.check_cancelled():
            self._children.ignore_term()
        logs = [self.log, *filter(None, [self.service_log])]
        outputs, inlets = zip(*(os.pipe() for _ in logs))
        source = os.open(os.devnull, os.O_RDONLY) if command.feed is None else _feed(command.feed)
        try:
            os.chdir(folder)
            pid = self._children.spawn(command.words, command.env, {0: source, 1: inlets[-1], 2: inlets[0]})
        except OSError as error:
            self.say(f"{error.filename}: {error.strerror}")
            return Outcome(Reason.EXIT, 127)
        finally:
            for descriptor in (source, *inlets):
                os.close(descriptor)
        self._children.expect(pid)
        self._outputs = dict(zip(outputs, logs))
        state = self._watch(pid, timeout, silence or timeout * 2, is_cleanup=is_cleanup)
        if state in (Reason.TIMEOUT, Reason.SILENCE) and not is_cleanup:
            self._record_hang(command)
        self.survivors = self._children.end_all(0.25 if is_cleanup else GRACE, self.pause, command.helpers)
        self._copy_output(0)
        self._outputs = {}
        for output, log in zip(outputs, logs):
            log.write(b"", is_last=True)
            os.close(output)
        code = self._children.exit_codes.pop(pid)
        if self.log.is_broken and state == Reason.EXIT:
            state = Reason.DISK_FULL
        return Outcome(state, code if code >= 0 else None)

    def _watch(self, pid: int, timeout: float, silence: float, *, is_cleanup: bool) -> Reason:
        began = now = self._spoke = time.monotonic()
        while True:
            self.pause(began + timeout - now)
            # A long gap means that the job was suspended, with its supervisor. That time does not count.
            suspended = max(0.0, time.monotonic() - now - _LONGEST_GAP)
            now, has_exited = time.monotonic(), self._children.exit_codes[pid] >= 0
            began, self._spoke = began + suspended, min(self._spoke + suspended, now)
            # A batch scheduler sends CONT to all, then TERM to one after another. The command may get its own first.
            if has_exited and now - self._children.continued < _TERM_AFTER_CONT and not self.is_cancelled:
                continue
            # A stop also cancels the command's batch jobs, which can end it before the signal arrives here.
            is_cancelled = self.check_cancelled() if has_exited else self._children.is_asked_to_stop
            if (is_cancelled or self.is_called_off) and not is_cleanup:
                return Reason.CANCELLED
            if has_exited or self.log.is_broken:
                return Reason.EXIT
            if now - began >= (_CLEANUP_IF_CANCELLED if is_cancelled else timeout):
                return Reason.TIMEOUT
            if now - self._spoke > silence:
                return Reason.SILENCE

    def _record_hang(self, command: Command) -> None:
        def empty_outputs() -> list[int]:
            self._copy_output(0)
            return list(self._outputs)

        left = [process for process in self._children.find_left() if process.name not in command.helpers]
        lent = self.describe_devices, empty_outputs, self.check_cancelled, command.contained
        hangs.record(hangs.Hang(self.job.folder, left, list(self.secrets.values()), *lent))

    def _copy_output(self, patience: float) -> None:
        """It comes through a pipe, because a job that reopens /dev/stderr would truncate a file."""
        for output in self._children.wait(patience, list(self._outputs)):
            piece, log = os.read(output, _PIPE_SIZE), self._outputs[output]
            log.write(piece)
            if not piece:
                del self._outputs[output]
            elif log is self.log:
                self._spoke = time.monotonic()


def _feed(data: bytes) -> int:
    """A pipe that holds the data, and never ends while this process lives."""
    source, feeder = os.pipe()

    def write() -> None:
        with contextlib.suppress(BrokenPipeError):  # the command's exit status tells
            write_all(feeder, data)

    threading.Thread(target=write, daemon=True).start()
    return source
