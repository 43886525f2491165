"""How SIGINT, SIGTERM and SIGHUP stop a run."""

import contextlib
import signal
from collections.abc import Iterator
from types import FrameType

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(BaseException):
    """Not an `Exception`, so that nothing on the way up swallows it."""


def _interrupt(number: int, _frame: FrameType | None) -> None:
    ignore_signals()
    raise Interrupted(signal.Signals(number).name)


def ignore_signals() -> None:
    """GitHub follows INT with TERM, and people press Ctrl-C twice; neither may cut the clean-up short."""
    for number in _STOPPING:
        signal.signal(number, lambda *_: None)


@contextlib.contextmanager
def handling_signals() -> Iterator[None]:
    before = {number: signal.getsignal(number) for number in _STOPPING}
    for number in _STOPPING:
        if number != signal.SIGHUP or before[number] != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(number, _interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
