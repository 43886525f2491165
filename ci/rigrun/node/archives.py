"""Reads what a compressed file holds, so that a secret or a path in it can be found."""

from __future__ import annotations

import contextlib
import io
from importlib import import_module
from typing import Any, Iterator

_BLOCK = 1 << 20
_MOST_BYTES = 1 << 30
_DEEPEST = 8
_MODULES = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_ZIP = b"PK\3\4"
MAGICS = (*_MODULES, _ZIP)


def unpacked(path: str) -> Iterator[bytes]:
    """Its first GiB, as far as it can be read, and through the archives inside it. Nothing for other files."""
    room = _MOST_BYTES
    with contextlib.suppress(OSError), open(path, "rb") as file:
        for block in _blocks(file, 0):
            yield block
            if (room := room - len(block)) <= 0:
                return


def _blocks(stream: Any, depth: int) -> Iterator[bytes]:
    # Each format has its own errors for a file that was cut short, and a Python may be built without one of them.
    with contextlib.suppress(Exception):
        start = stream.peek(512) if depth < _DEEPEST else b""
        if module := next((module for magic, module in _MODULES.items() if start.startswith(magic)), None):
            yield from _blocks(import_module(module).open(stream), depth + 1)
        elif start.startswith(_ZIP):  # it is read from its end, which inside another is far to seek
            archive = import_module("zipfile").ZipFile(io.BytesIO(stream.read(_MOST_BYTES)) if depth else stream)
            for member in archive.infolist():
                yield from _blocks(archive.open(member), depth + 1)
        elif start[257:262] == b"ustar":
            archive = import_module("tarfile").open(fileobj=stream, mode="r|")
            for member in archive:
                yield f"{member.name} {member.linkname}".encode(errors="replace")
                yield from _blocks(archive.extractfile(member), depth + 1) if member.isfile() else ()
        elif depth:
            yield from iter(lambda: stream.read1(_BLOCK), b"")
