"""Runs a suite's own reader in a process of its own, so that a crash, an exit or a hang costs only its job."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rigrun.command_log import without_secrets
from rigrun.errors import UserError
from rigrun.hosts.process import run_program
from rigrun.hosts.program import confined
from rigrun.judge.readers._find import find_reader
from rigrun.judge.readers._reading import Output, Reading
from rigrun.node.commands import TIMED_OUT
from rigrun.results import Problem, Reason

_START = f"import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); import {__name__} as it; it.answer()"


def read_apart(name: str, options: Mapping[str, Any], output: Output, seconds: float) -> Reading:
    question = pickle.dumps(sys.path) + pickle.dumps((name, options, output))
    began = time.monotonic()
    command, env = confined(sys.executable, "-P", "-c", _START), without_secrets(os.environ)
    done = run_program(command, feed=question, env=env, timeout=seconds)
    if done.status == TIMED_OUT and time.monotonic() - began >= seconds:
        message = f"its reader {Path(name).name} gave no answer within {seconds:g} s; fix it, or raise 'reader_timeout'"
        return Reading(problem=Problem(Reason.READER, message))
    if done.status or not done.output:
        raise UserError(f"{name} ended without a reading: {done.complaint}")
    sys.stderr.write(done.errors.decode(errors="replace"))
    reply: Reading | str = pickle.loads(done.output)
    if isinstance(reply, str):
        raise UserError(reply)
    return reply


def answer() -> None:
    name, options, output = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # for whatever the reader prints
        try:
            reply: Reading | str = find_reader(name, options)(output)
        except UserError as error:
            reply = str(error)
        replies.write(pickle.dumps(reply))
    sys.stdout.flush()
    os._exit(0)  # without waiting for a thread that the reader left


class _OverdueError(BaseException):
    """Not an `Exception`, which a reader's own retry loop would swallow."""


@contextmanager
def import_limit(seconds: float) -> Iterator[None]:
    """A reader is imported in this process, to check its options."""

    def give_up(*_: object) -> None:
        raise _OverdueError(f"it was not imported within {seconds:g} s; fix it, or raise 'reader_timeout'")

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler, timer = signal.signal(signal.SIGALRM, give_up), signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, *timer)
