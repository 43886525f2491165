"""Slurm's time limits."""

from __future__ import annotations

import contextlib
import math
import re
from typing import Mapping

from rigrun.node.schedulers.base import UnavailableError
from rigrun.node.schedulers.slurm.client import Controller


def parse_seconds(text: str) -> int | None:
    """None for no limit."""
    clock = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", text)
    return sum(int(n) * unit for n, unit in zip(clock.groups("0"), (86400, 3600, 60, 1))) if clock else None


def seconds_left(env: Mapping[str, str]) -> float:
    with contextlib.suppress(UnavailableError, LookupError):
        left = Controller().ask("squeue", "--noheader", f"--jobs={env['SLURM_JOB_ID']}", "--format=%L", timeout=10)[0]
        if (seconds := parse_seconds(left)) is not None:
            return seconds
    return math.inf
