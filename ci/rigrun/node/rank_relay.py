"""Runs the scheduler's launcher, and keeps the ranks' reports. Closing its input stops every rank."""

from __future__ import annotations

import contextlib
import signal
import subprocess
import sys
import time
from typing import Sequence

from rigrun.node.files import write_all, write_text
from rigrun.node.messages import decode
from rigrun.node.rank_messages import ALIVE, CALL_OFF, REPORT
from rigrun.node.reasons import Reason

_ALIVE_SECONDS = 0.2


def relay(reports: str, command: Sequence[str]) -> int:
    order, lines, told = sys.stdin.buffer.readline(), [], 0.0
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as launcher:
        ranks = launcher.stdin
        assert ranks
        assert launcher.stdout

        def tell(data: bytes) -> None:
            with contextlib.suppress(OSError, ValueError):  # they have been stopped
                write_all(ranks.fileno(), data)

        signal.signal(signal.SIGTERM, lambda *_: ranks.close())
        tell(order)
        nodes = decode(order).job.nodes
        for line in launcher.stdout:
            if line.startswith(REPORT):
                lines.append(line[len(REPORT) :].decode())
                write_text(reports, "".join(lines))
                outcome = decode(line[len(REPORT) :]).outcome
                if len(lines) == nodes:
                    ranks.close()
                # After a limit the others are about to reach it too, and will then record where they hang.
                elif not (outcome.has_passed or outcome.state in (Reason.TIMEOUT, Reason.SILENCE)):
                    tell(CALL_OFF)
            elif line == ALIVE and time.monotonic() - told > _ALIVE_SECONDS:
                told = time.monotonic()
                tell(ALIVE)
    return int(launcher.returncode != 0)
