"""The known causes of failure, recognised by the sentences that frameworks and drivers print.

Healthy logs are full of "nan", "timeout" and "error", so a bare word is never a sign.
"""

import re
from pathlib import Path

from msgspec import Struct

from rigrun.judge.logs import lines_with, shown
from rigrun.results import Problem, Reason

MOST_LINES = 3


class Sign(Struct, frozen=True):
    reason: Reason
    message: str
    marks: tuple[bytes, ...]  # every match of the pattern holds one; they are what the log is searched for
    pattern: str
    survivable: bool = False  # programs catch it and go on, as when an autotuner tries too large a kernel
    aftermath: bool = False  # what the other ranks say once one has failed for any reason


SIGNS = (
    Sign(
        Reason.OUT_OF_MEMORY,
        "it ran out of memory",
        (b"ut of memory", b"OutOfMemory", b"kill event"),
        r"OutOfMemoryError: |\b(?:HIP|CUDA|MLU|NPU)(?: error:)? out of memory|RESOURCE_EXHAUSTED: Out of memory"
        r"|\bhipErrorOutOfMemory\b|Detected \d+ oom[-_]kill event",
        survivable=True,
    ),
    Sign(
        Reason.NAN,
        "its numbers became NaN or infinite",
        (b"Unexpected result ", b"Loss is not finite", b"Aborting training due to "),
        r"Unexpected result -?(?:nan|inf)\b|Loss is not finite|Aborting training due to (?:NaN|Inf)",
    ),
    Sign(
        Reason.DEVICE_HANG,
        "a device hung",
        (b"HW Exception by GPU",),
        r"HW Exception by GPU.*GPU Hang",
    ),
    Sign(
        Reason.ACCESS,
        "it was refused a model or data set: the token is missing, or has no access",
        (b"GatedRepoError", b" gated repo", b"HF_TOKEN not set"),
        r"GatedRepoError: |Cannot access gated repo|trying to access a gated repo|HF_TOKEN not set",
        survivable=True,
    ),
    Sign(
        Reason.COLLECTIVE_TIMEOUT,
        "a collective operation timed out: one rank stopped answering",
        (b"collective operation timeout",),
        r"Watchdog caught collective operation timeout",
        aftermath=True,
    ),
)
MARKS = tuple(mark for sign in SIGNS for mark in sign.marks)
_PATTERNS = {sign: re.compile(sign.pattern) for sign in SIGNS}
_WARNING = re.compile(r"\bWARNING\b|Warning: ")


class Evidence:
    """The signs seen so far in a log, in the order of their first lines."""

    def __init__(self) -> None:
        self._lines: dict[Sign, list[str]] = {}

    def see(self, line: str) -> None:
        for sign, pattern in _PATTERNS.items():
            if (found := pattern.search(line)) and not (sign.survivable and _WARNING.search(line, 0, found.start())):
                lines = self._lines.setdefault(sign, [])
                # Keep the sign in view when it comes late in a long line.
                if len(lines) < MOST_LINES and (text := shown(line[max(0, found.start() - 200) :])) not in lines:
                    lines.append(text)

    def work_went_on(self) -> None:
        """Forget what the program has survived."""
        if self._lines:
            self._lines = {sign: lines for sign, lines in self._lines.items() if not sign.survivable}

    def cause(self) -> Problem | None:
        """The first sign, passing over aftermath if there is anything else."""
        sign = min(self._lines, key=lambda sign: sign.aftermath, default=None)
        return Problem(sign.reason, sign.message, tuple(self._lines[sign])) if sign else None


def find_sign(log: Path) -> Problem | None:
    """The known cause of a failure, with the lines that show it."""
    evidence = Evidence()
    for line in lines_with(log, MARKS):
        evidence.see(line)
    return evidence.cause()
