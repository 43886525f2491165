"""Finds a work folder's place in a compiled file, where a search for the whole of it does not.

A compiler fills a string from pieces of 8 bytes that lie among its instructions, or from constants of 16 bytes and
more. A wide string has zeros between its bytes.
"""

from __future__ import annotations

import os
import re
from typing import Iterator

from rigrun.node.places import ENDING, LENGTH, place_of

COMPILED = (b"\x7fELF", b"!<arch>\n")

_PIECE, _CONSTANT = 8, 16
_OWN_NAME = 15  # the end of a place, which no other place shares
_NEAR = 256  # bytes of instructions that fill in one place
_BLOCK, _MARGIN = 1 << 20, 2 * _NEAR
_WIDE = {2: "utf-16-le", 4: "utf-32-le"}
_ANY_PLACE = re.compile(rb"(?:runs/[\w/-]{43}|builds/[\w/-]{41})" + re.escape(ENDING.encode()))


def find(file: str, work: str) -> list[tuple[int, int]]:
    """Each such byte: where it is in the file, and where in the place."""
    place, is_cut = place_of(work), False
    found: set[tuple[int, int]] = set()
    for offset, block, own_part in _blocks(file):
        is_cut = is_cut or has_piece(block, place, own_part)
        for width, encoding in _WIDE.items():
            for at in _places_of(place.encode(encoding), block, own_part):
                found.update((offset + at + width * index, index) for index in range(LENGTH))
    for offset, block, own_part in _blocks(file) if is_cut else ():
        rest = _ANY_PLACE.sub(lambda whole: bytes(len(whole[0])), block)
        for path in {work, os.path.realpath(work)}:
            found.update((offset + at, index) for at, index in _cut_bytes(rest, own_part, os.fsencode(path)))
    return sorted(found)


def has_piece(block: bytes, place: str, part: slice) -> bool:
    """Apart from whole places. Wherever the cuts fall, they spare one of two short runs, which saves most searches."""
    rest, name = block.replace(place.encode(), bytes(LENGTH)), place[-_OWN_NAME:].encode()
    is_likely = name[3:8] in rest or name[7:12] in rest
    return is_likely and any(_places_of(name[at : at + _PIECE], rest, part) for at in range(_PIECE))


def _cut_bytes(block: bytes, part: slice, path: bytes) -> Iterator[tuple[int, int]]:
    """Eight bytes such as `/builds/` could be anything, and count only near a piece that could not."""
    end = len(path) - len(ENDING)
    start = end - LENGTH
    certain = [path[at : at + _PIECE] for at in range(end - _OWN_NAME, end)]
    certain += [path[at : at + _CONSTANT] for at in range(max(start - _PIECE, 0), end - _OWN_NAME)]
    for anchor in {at for piece in certain for at in _places_of(piece, block, part)}:
        near = slice(max(anchor - _NEAR, 0), anchor + _NEAR)
        for first in range(max(start - _PIECE + 1, 0), end):
            for at in _places_of(path[first : first + _PIECE], block, near):
                yield from ((at + it - first, it - start) for it in range(max(first, start), min(first + _PIECE, end)))


def _places_of(text: bytes, block: bytes, part: slice) -> list[int]:
    """Those that begin in this part."""
    found, at = [], part.start - 1
    while (at := block.find(text, at + 1, part.stop + len(text) - 1)) >= 0:
        found.append(at)
    return found


def _blocks(file: str) -> Iterator[tuple[int, bytes, slice]]:
    """They overlap. Each comes with its offset, and the part that is its own."""
    with open(file, "rb") as opened:
        for start in range(0, os.fstat(opened.fileno()).st_size, _BLOCK):
            offset = opened.seek(max(start - _MARGIN, 0))
            yield offset, opened.read(_BLOCK + 2 * _MARGIN), slice(start - offset, start - offset + _BLOCK)
