"""Runs a helper program to its end. It has no terminal to prompt on, and an interrupt takes its children too."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rigrun.errors import UserError

TIMED_OUT = 124


class Completed(NamedTuple):
    status: int
    output: bytes
    errors: bytes

    @property
    def text(self) -> str:
        return os.fsdecode(self.output)

    @property
    def complaint(self) -> str:
        """The last words on standard error, for a message."""
        lines = [line.strip() for line in self.errors.decode(errors="replace").splitlines() if line.strip()]
        return " ".join(lines[-5:])[-1000:] or f"exit status {self.status}"


def run_program(
    command: Sequence[str | Path],
    *,
    feed: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Completed:
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, start_new_session=True
        )
    except FileNotFoundError as error:
        raise UserError(f"{error.filename} was not found on this machine. Install it, or put it on PATH.") from None
    with process:
        try:
            output, errors = process.communicate(feed, timeout)
        except subprocess.TimeoutExpired:
            return Completed(TIMED_OUT, b"", f"no answer within {timeout:.0f} s".encode())
        finally:
            if process.returncode is None:
                _end_group(process)
    return Completed(process.returncode, output, errors)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """TERM comes first, so that git removes its lock files."""
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(0.2)
