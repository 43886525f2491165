"""Picks the cause of a failure from the signs in a log: the first one, not its aftermath, nor what was survived."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from rigrun.judge.signs import SIGNS, UNCAUGHT, Sign
from rigrun.node.evidence.logs import lines_with, plain, shaped_lines, shown
from rigrun.results import Problem

MOST_LINES = 3

_PATTERNS = {sign: re.compile(sign.pattern) for sign in SIGNS}
_WARNING = re.compile(r"\bWARNING\b|Warning: |(?:^|[ :\]])W(?:\d{4})? ")
_HANDLED = re.compile(r"Ignoring this choice|\b(?:[Rr]etrying|[Ff]alling back) ")
_IN_TEST_NAME = re.compile(r"(?:\.py(?:::\w+)+|^_+ [\w.]+)\[[^\]]*$")  # as a parameter of pytest's
# A traceback shows source, variables and what an assertion compared. A sign within quotes there is only text.
_IN_SOURCE = re.compile(
    r"(?:\s|>|E +(?:assert|Assert|[-+?] )|\w+ = |FAILED \S+ - (?:assert|Assert))"
    r"""(?:[^"'#]|"[^"]*"|'[^']*')*(?:#.*|"[^"]*|'[^']*)"""
)
_UNCAUGHT = re.compile(UNCAUGHT)
_EXCEPTION = re.compile(r"\w(?:Error|Exception): \S")
_STEP = re.compile(r"\b(?:iter|iteration|step)[ :=]+(\d{1,15})\b.*\bloss", re.IGNORECASE)


def marks_of(signs: Iterable[Sign]) -> set[bytes]:
    return {mark for sign in signs for mark in sign.marks}


class Evidence:
    """The signs seen so far in a log, in the order of their first lines."""

    def __init__(self, signs: Collection[Sign]) -> None:
        self._signs = [(sign, _PATTERNS[sign], [mark.decode() for mark in sign.marks]) for sign in signs]
        self.lines: dict[Sign, list[str]] = {}

    def see(self, line: str) -> None:
        for sign, pattern, marks in self._signs:
            if any(map(line.__contains__, marks)) and (found := pattern.search(line)):
                is_quoted = _IN_TEST_NAME.search(line, 0, found.start()) or _IN_SOURCE.fullmatch(line, 0, found.start())
                if not (is_quoted or (sign.survivable and _was_handled(line, found.start()))):
                    lines = self.lines.setdefault(sign, [])
                    # Keep the sign in view when it comes late in a long line.
                    if len(lines) < MOST_LINES and (text := shown(line[max(0, found.start() - 200) :])) not in lines:
                        lines.append(text)
                return

    def work_went_on(self, *, but_for_uncaught: bool = False) -> None:
        """Forget what the program has survived."""
        self.lines = {
            sign: lines
            for sign, lines in self.lines.items()
            if not sign.survivable or (but_for_uncaught and any(map(_UNCAUGHT.search, lines)))
        }

    def sign(self) -> Sign | None:
        return min(self.lines, key=lambda sign: sign.rank, default=None)

    def cause(self) -> Problem | None:
        sign = self.sign()
        return Problem(sign.reason, sign.message, tuple(self.lines[sign])) if sign else None


def find_sign(*logs: Path, signs: Collection[Sign] = SIGNS) -> Problem | None:
    """The known cause of a failure, with the lines that show it. A crash of unknown cause has no message."""
    together = Evidence(signs)
    for log in logs:
        evidence = _gather(log, signs, ())
        if any(sign.survivable for sign in evidence.lines):
            evidence = _gather(log, signs, (b"loss", b"Loss"))
        for sign, lines in evidence.lines.items():
            together.lines.setdefault(sign, lines)
    return together.cause()


def first_exceptions(log: Path) -> tuple[str, ...]:
    """A server goes on printing as it shuts down, so the end of its log seldom says why it does."""
    found: dict[str, None] = {}
    for line in filter(_EXCEPTION.search, lines_with(log, (b"Error: ", b"Exception: "))):
        if len(found) == MOST_LINES:
            break
        if not _WARNING.search(line):
            found[shown(line)] = None
    return tuple(found)


def _gather(log: Path, signs: Collection[Sign], step_marks: tuple[bytes, ...]) -> Evidence:
    evidence, highest = Evidence(signs), -1
    for line in (plain(line) for line, _ in shaped_lines(log, [*marks_of(signs), *step_marks])):
        if step_marks and (step := _STEP.search(line)) and int(step[1]) > highest:
            highest = int(step[1])
            # A rank that dies flushes its last steps after its traceback.
            evidence.work_went_on(but_for_uncaught=True)
        evidence.see(line)
    return evidence


def _was_handled(line: str, start: int) -> bool:
    return bool(_WARNING.search(line, 0, start) or _HANDLED.search(line, start))
