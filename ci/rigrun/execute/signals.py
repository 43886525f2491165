"""How the event loop sleeps, and how SIGINT, SIGTERM and SIGHUP get it to stop."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Callable, Iterator
from types import FrameType

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(BaseException):
    """Not an `Exception`, so that nothing on the way up swallows it."""


def _interrupt(number: int, _frame: FrameType | None) -> None:
    finish_undisturbed()
    raise Interrupted(signal.Signals(number).name)


def finish_undisturbed() -> None:
    """GitHub follows INT with TERM, and people press Ctrl-C twice; neither may cut the clean-up short."""
    for number in _STOPPING:
        signal.signal(number, lambda *_: None)


@contextlib.contextmanager
def handling_signals() -> Iterator[Callable[[float], None]]:
    """Gives a function that sleeps until a moment of `time.monotonic`, or until a child process ends."""
    bell, ringer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    before = {number: signal.getsignal(number) for number in (*_STOPPING, signal.SIGCHLD)}
    for number in _STOPPING:
        if number != signal.SIGHUP or before[number] != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(number, _interrupt)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    earlier_ringer = signal.set_wakeup_fd(ringer, warn_on_full_buffer=False)

    def sleep_until(moment: float) -> None:
        if select.select([bell], [], [], min(max(0.0, moment - time.monotonic()), 60))[0]:
            os.read(bell, 4096)

    try:
        yield sleep_until
    finally:
        signal.set_wakeup_fd(earlier_ringer)
        for number, handler in before.items():
            signal.signal(number, handler)
        os.close(bell)
        os.close(ringer)
