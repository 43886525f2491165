"""Reads what a compressed file holds, so that a secret or a path in it can be found."""

from __future__ import annotations

import contextlib
import io
import shutil
import subprocess
import threading
from importlib import import_module
from typing import IO, Any, Callable, Iterator

_BLOCK = 1 << 20
_MOST_BYTES = 1 << 30
_DEEPEST = 8
_MODULES = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma", b"]\0\0": "lzma"}
_ZIP, _DEB, _GIT_OBJECT = b"PK\3\4", b"!<arch>\ndebian-binary", b"x\1"
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd begins with a frame to skip
MAGICS = (*_MODULES, *_ZSTD, _ZIP, _DEB)

Reader = Callable[[IO[bytes]], Iterator[bytes]]


def _whole(file: Any) -> Iterator[bytes]:
    return iter(lambda: file.read1(_BLOCK), b"")


def unpacked(path: str, read: Reader = _whole) -> Iterator[bytes]:
    """Its first GiB, as far as it can be read, and through the archives inside it. Nothing for other files."""
    room = _MOST_BYTES
    with contextlib.suppress(OSError), open(path, "rb") as file:
        for block in _blocks(file, 0, read):
            yield block
            if (room := room - len(block)) <= 0:
                return


def _blocks(stream: Any, depth: int, read: Reader) -> Iterator[bytes]:
    # Each format has its own errors for a file that was cut short, and a Python may be built without one of them.
    with contextlib.suppress(Exception):
        start = stream.peek(512) if depth < _DEEPEST else b""
        if start.startswith((*MAGICS, _GIT_OBJECT)) or start[257:262] == b"ustar":
            for member in _members(stream, start, depth):
                yield from [member] if isinstance(member, bytes) else _blocks(member, depth + 1, read)
        elif depth:
            yield from read(stream)


def _members(stream: Any, start: bytes, depth: int) -> Iterator[Any]:
    """Open files, and a tar file's names."""
    if module := next((module for magic, module in _MODULES.items() if start.startswith(magic)), None):
        yield import_module(module).open(stream)
    elif start.startswith(_ZSTD):
        yield from _through_zstd(stream)
    elif start.startswith(_ZIP):  # it is read from its end, which inside another is far to seek
        archive = import_module("zipfile").ZipFile(io.BytesIO(stream.read(_MOST_BYTES)) if depth else stream)
        yield from map(archive.open, archive.infolist())
    elif start.startswith(_GIT_OBJECT):
        content = import_module("zlib").decompressobj().decompress(stream.read(_MOST_BYTES), _MOST_BYTES)
        yield io.BufferedReader(io.BytesIO(content))
    elif start.startswith(_DEB):
        stream.read(8)
        while header := stream.read(60):
            size = int(header[48:58])
            yield io.BufferedReader(io.BytesIO(stream.read(min(size, _MOST_BYTES))))
            stream.read(size % 2)
    else:
        archive = import_module("tarfile").open(fileobj=stream, mode="r|")
        for member in archive:
            yield f"{member.name} {member.linkname}".encode(errors="replace")
            yield from [archive.extractfile(member)] if member.isfile() else ()


def _through_zstd(stream: IO[bytes]) -> Iterator[Any]:
    """Python has no module for it before 3.14."""
    command = ["zstd", "-dcq", "--long=31"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as zstd:
        feeder = threading.Thread(target=_feed, args=(stream, zstd.stdin), daemon=True)
        feeder.start()
        try:
            yield zstd.stdout
        finally:
            zstd.kill()
            feeder.join()


def _feed(stream: IO[bytes], pipe: IO[bytes]) -> None:
    with contextlib.suppress(Exception), pipe:  # its reader may stop early
        shutil.copyfileobj(stream, pipe)
