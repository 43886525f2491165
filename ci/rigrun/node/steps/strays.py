"""A stray is an archive in a `from` copy. A path in it still leads to the tree that it was made in.

That tree is sealed, so this is wrong only once the copy has been edited where the path leads.
"""

from __future__ import annotations

import contextlib
import os
import re
import struct
from typing import IO, Iterator

from rigrun.node import archives, pieces, seals
from rigrun.node.attempt import Attempt
from rigrun.node.places import ENDING, LENGTH, with_place
from rigrun.node.reasons import Reason
from rigrun.node.status import CLOCK_SKEW

_LONG_AGO = 10**18  # nanoseconds
_BLOCK = 1 << 20


def is_stray(attempt: Attempt, path: str, about: os.stat_result, start: bytes) -> bool:
    """Of a file in a finished work folder, with its first bytes."""
    is_new = about.st_mtime >= attempt.started - CLOCK_SKEW
    return is_new and path.startswith("tree/") and start.startswith(archives.MAGICS)


def mark(attempt: Attempt) -> None:
    """A read then shows, as it moves the time of access."""
    for path in (path for paths in _inherited(attempt).values() for path in paths):
        with contextlib.suppress(FileNotFoundError):  # an earlier job has removed it
            file = f"{attempt.job.work}/{path}"
            os.utime(file, ns=(_LONG_AGO, os.stat(file).st_mtime_ns))


def left(attempt: Attempt) -> seals.Strays:
    """Those that the job has not made anew. One that is gone may have been unpacked, and so counts as used."""
    job, inherited = attempt.job, _inherited(attempt)
    shows_reads = bool(inherited) and not job.has_ranks and _shows_reads(f"{job.work}/read")
    found: dict[str, dict[str, bool]] = {}
    for place, paths in inherited.items():
        for path, was_used in paths.items():
            own, parents = (_about(f"{work}/{path}") for work in (job.work, job.parent))
            if not (own and parents) or own.st_mtime_ns == parents.st_mtime_ns:
                is_unread = shows_reads and own and own.st_atime_ns == _LONG_AGO
                found.setdefault(place, {})[path] = was_used or not is_unread
    return found


def check(attempt: Attempt) -> None:
    work = attempt.job.work
    for place, paths in left(attempt).items() if attempt.may_pass else ():
        origin, used = with_place(work, place), [path for path, is_used in paths.items() if is_used]
        edits = seals.edits(origin, work) if used and seals.read(origin) else []
        edits = [edit for edit in edits if not _is_cmakes(origin, edit)]
        for path in used if edits else ():
            folders = tuple(_folders_named(f"{origin}/{path}", place))
            if edit := next((edit for edit in edits if edit.startswith(folders)), None):
                note = (
                    f"{edit} was changed, but the archive {path} holds an earlier job's path, which leads to the file "
                    "as it was. Make that archive anew after the change, or hand its files on unpacked"
                )
                attempt.fail(Reason.SETUP, note)
                return


def _inherited(attempt: Attempt) -> seals.Strays:
    return attempt.seals[attempt.job.parent].strays if attempt.job.parent else {}


def _is_cmakes(work: str, path: str) -> bool:
    """A build folder changes with every run of cmake or ctest, and only follows the sources."""
    folder = os.path.dirname(path)
    return folder != "tree" and (os.path.exists(f"{work}/{folder}/CMakeCache.txt") or _is_cmakes(work, folder))


def _about(file: str) -> os.stat_result | None:
    return os.stat(file) if os.path.exists(file) else None


def _folders_named(archive: str, place: str) -> set[str]:
    """Those of the paths that it holds, since a program may look beside one. A path in pieces may lead anywhere."""
    whole, window = re.compile(re.escape(place + ENDING).encode() + rb"([\w./+-]*)"), b""
    found: set[str] = set()
    for block in archives.unpacked(archive, _without_debug_information):
        window = window[-4 * LENGTH :] + block
        found.update(
            os.path.dirname(os.path.normpath(b"/" + path)).decode().strip("/") for path in whole.findall(window)
        )
        if pieces.has_piece(window, place, slice(LENGTH, max(len(window) - LENGTH, 0))):
            found.add("")
    return found


def _without_debug_information(file: IO[bytes]) -> Iterator[bytes]:
    """That names the folder of every build, and lies behind the segments that a program loads."""
    block, room = file.read(_BLOCK), float("inf")
    if block.startswith(b"\x7fELF\2\1"):
        table, size, count = struct.unpack_from("<32xQ14xHH", block)
        room = max((sum(struct.unpack_from("<8xQ16xQ", block, table + size * it)) for it in range(count)), default=room)
    while block and room > 0:
        yield block[: int(min(room, len(block)))]
        room -= len(block)
        block = file.read(_BLOCK)


def _shows_reads(probe: str) -> bool:
    """Not on a file system that is mounted with noatime."""
    with open(probe, "w+b", buffering=0) as file:
        file.write(b".")
        os.utime(probe, ns=(_LONG_AGO, _LONG_AGO))
        os.pread(file.fileno(), 1, 0)
    read = os.stat(probe).st_atime_ns
    os.unlink(probe)
    return read != _LONG_AGO
