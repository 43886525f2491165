"""Reads an attempt's folder for the runner. A small one travels with the news of its end, which saves an rsync."""

from __future__ import annotations

import base64
import contextlib
import os
import stat
import time
from typing import NamedTuple, Sequence

from rigrun.node.files import walk
from rigrun.node.reasons import Fault, Reason
from rigrun.node.record import is_whole

MOST_BYTES = 10 << 30  # that come back from one attempt
MOST_FILES = 100_000
NFS_SECONDS = 90
_SMALL_BYTES = 1 << 18
_SMALL_FILES = 200
_LARGEST_RESULT = 16 << 20  # that readers take
_BLOCK = 4096


class File(NamedTuple):
    path: str
    mode: int
    modified_ns: int
    content: str = ""  # base64


class Choice(NamedTuple):
    """What comes back of a folder, and what stays."""

    paths: Sequence[str] = ()
    disk_bytes: int = 0
    left: Sequence[str] = ()  # the first few
    left_files: int = 0
    left_bytes: int = 0
    lacks_results: bool = False  # so the job cannot be judged


def read_small_folder(folder: str) -> list[File] | None:
    """None if it is for rsync to bring: it is large, or holds more than readable files and folders."""
    files: list[File] = []
    room = _SMALL_BYTES
    try:
        for path, about in walk(folder):
            content = b""
            if stat.S_ISREG(about.st_mode) and about.st_size <= room:
                content = read_part(f"{folder}/{path}", 0, room + 1)  # on NFS, its size may be out of date
                room -= len(content)
            elif not stat.S_ISDIR(about.st_mode):
                return None
            files.append(File(path, about.st_mode, about.st_mtime_ns, base64.b64encode(content).decode()))
            if len(files) > _SMALL_FILES or room < 0:
                return None
    except FileNotFoundError:
        return None if os.path.exists(folder) else []
    except OSError:
        return None
    return files


def read_part(path: str, offset: int, most: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(most)


def wait_until_whole(folder: str) -> Fault | None:
    """NFS shows another node's writes up to a minute late. Opening a file makes it ask the server."""
    deadline = time.monotonic() + NFS_SECONDS
    while not is_whole(folder):
        if time.monotonic() > deadline:
            return Fault(Reason.NO_RESULTS, f"the shared disk did not show all of its files within {NFS_SECONDS} s")
        for path, about in walk(folder, skip_unreadable=True):
            with contextlib.suppress(OSError):
                if stat.S_ISREG(about.st_mode):
                    read_part(f"{folder}/{path}", about.st_size, 1)
        time.sleep(0.2)
    return None


def choose(folder: str, junit: Sequence[str], free_bytes: int, *, has_reader: bool) -> Choice:
    """The log and the JUnit first, then the smallest. Other files than those take at most half of the free space."""
    needed = _junit_files(folder, junit)
    entries = [
        (path not in needed and "/" in path, 0 if stat.S_ISDIR(about.st_mode) else about.st_size, path, about)
        for path, about in (walk(folder) if os.path.exists(folder) else ())
    ]
    paths: list[str] = []
    left, disk_bytes, total, lacks_results = [], 0, 0, False
    for is_optional, size, path, about in sorted(entries):
        # A file is read whole, holes and all, but stays sparse on the disk.
        on_disk = min(size, about.st_blocks * 512 or size) // _BLOCK * _BLOCK + _BLOCK
        room = free_bytes // 2 if is_optional else free_bytes
        if len(paths) < MOST_FILES and total + size <= MOST_BYTES and disk_bytes + on_disk <= room:
            paths.append(path)
            disk_bytes, total = disk_bytes + on_disk, total + size
        elif not stat.S_ISDIR(about.st_mode):
            left.append((size, path))
            lacks_results |= not is_optional or (has_reader and size <= _LARGEST_RESULT)
    largest = [path for _, path in sorted(left, reverse=True)[:3]]
    return Choice(paths, disk_bytes, largest, len(left), sum(size for size, _ in left), lacks_results)


def _junit_files(folder: str, patterns: Sequence[str]) -> set[str]:
    from pathlib import Path

    files = [file for pattern in patterns for file in Path(folder, "files").glob(pattern)]
    targets = (os.path.relpath(os.path.realpath(file), os.path.realpath(folder)) for file in files)
    return {*(os.path.relpath(file, folder) for file in files), *targets}
