"""Runs a suite's own reader in a process of its own, so that a crash, an exit or a hang costs only its job."""

import os
import pickle
import sys
from collections.abc import Mapping
from typing import Any

from rigrun.errors import UserError
from rigrun.hosts.process import run_program
from rigrun.hosts.program import confined
from rigrun.judge.readers._find import find_reader
from rigrun.judge.readers._reading import Output, Reading

SECONDS = 600
_START = f"import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); import {__name__} as it; it.answer()"


def read_apart(name: str, options: Mapping[str, Any], output: Output) -> Reading:
    question = pickle.dumps(sys.path) + pickle.dumps((name, options, output))
    done = run_program(confined(sys.executable, "-P", "-c", _START), feed=question, timeout=SECONDS)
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
