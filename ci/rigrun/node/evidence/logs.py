"""Reading a log of any size and any bytes in bounded memory."""

from __future__ import annotations

import io
import re
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Collection, Iterator

BLOCK = 1 << 20
REACH = 4096  # bytes of a line that are read on each side of a mark
TAIL = 1 << 18  # bytes in which the last lines are looked for
WIDTH = 500  # characters of a line that are shown

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])?")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def lines_with(log: Path, marks: Collection[bytes]) -> Iterator[str]:
    """The lines that hold one of the marks, in order, without colour codes. A missing log has none."""
    for block in _blocks(log):
        yield from map(plain, _marked(block, marks))


def shaped_lines(log: Path, marks: Collection[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The raw lines that hold a mark, each with its shape: the same bytes, with every digit a 0.

    A long log repeats a few shapes. Only those are searched, so many marks cost little. A mark cannot hold a digit.
    """
    for block in _blocks(log):
        shapes = io.BytesIO(block.translate(_ZEROS)).readlines()
        distinct = set(shapes)
        if max(map(len, distinct), default=0) > REACH:
            yield from ((line, line.translate(_ZEROS)) for line in _marked(block, marks))
        elif wanted := {shape + b"\n" for shape in _marked(b"".join(distinct), marks)}:
            yield from compress(zip(io.BytesIO(block), shapes), map(wanted.__contains__, shapes))


def without_escapes(line: bytes) -> tuple[str, list[int]]:
    """One character for each byte that is no part of a colour code, and where each stands in the line."""
    text = line.decode("latin-1")
    hidden = {place for escape in _ESCAPE.finditer(text) for place in range(*escape.span())}
    return _ESCAPE.sub("", text), [place for place in range(len(text)) if place not in hidden]


def tail(log: Path, count: int = 20) -> tuple[str, ...]:
    """The last lines that are not blank, fit to be shown. Of a progress bar, only its last state."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - TAIL))
            end = file.read(TAIL)
    except FileNotFoundError:
        return ()
    found: list[str] = []
    for line in reversed(end.split(b"\n")):
        if len(found) >= count:
            break
        states = (shown(plain(state)) for state in reversed(line.split(b"\r")))
        if text := next(filter(None, states), None):
            found.append(text)
    return tuple(reversed(found))


def shown(line: str) -> str:
    """A line as it goes into a report: printable, and short."""
    text = _CONTROL.sub("", line).rstrip()
    return text if len(text) <= WIDTH else text[: WIDTH - 3] + "..."


def plain(line: bytes) -> str:
    return _ESCAPE.sub("", line.decode(errors="replace")).rstrip("\n")


def _marked(block: bytes, marks: Collection[bytes]) -> list[bytes]:
    # A byte is found far sooner than a text, and a dump of data lacks most.
    lacking = {byte for byte in set(b"".join(marks)) if byte not in block}
    spans = {span for mark in filter(lacking.isdisjoint, marks) for span in _spans(block, mark)}
    return [block[start:end] for start, end in sorted(spans)]


def _blocks(log: Path) -> Iterator[bytes]:
    """Pieces that end between lines. A line too long for that is cut with an overlap, so no mark is lost."""
    try:
        file = log.open("rb")
    except FileNotFoundError:
        return
    with file:
        rest = b""
        for piece in iter(partial(file.read, BLOCK), b""):
            block = rest + piece.replace(b"\r", b"\n")
            whole = block.rfind(b"\n") + 1
            if len(block) - whole > 2 * REACH:
                rest = block[-2 * REACH :]
                yield block
            else:
                rest = block[whole:]
                yield block[:whole]
        yield rest + b"\n"


def _spans(block: bytes, mark: bytes) -> Iterator[tuple[int, int]]:
    """Where each line with the mark starts and ends."""
    end = 0
    while (at := block.find(mark, end)) >= 0:
        earliest = max(0, at - REACH)
        start = block.rfind(b"\n", earliest, at) + 1 or earliest
        end = block.find(b"\n", at, at + REACH)
        if end < 0:
            end = at + REACH // 2  # the next search overlaps this span, in case it ends within a sentence
            yield start, at + REACH
        else:
            yield start, end
