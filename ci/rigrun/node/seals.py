"""A seal says what a finished folder holds, so that a later write is noticed and a copy can be made its own.

It lies beside its folder, as two lines of JSON: the `Seal`, and each path's metadata and hash.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import stat
import time
from typing import Callable, Dict, Iterable, Mapping, NamedTuple, Sequence, Tuple

from rigrun.node import bytecode, pieces, places
from rigrun.node.files import mounts_below, read_blocks, remove, replace_text, walk

SUFFIX = ".seal"

Metadata = Tuple[int, int, int, int]  # mode, size, and the times of the last write and of any change
Listing = Dict[str, Metadata]
Strays = Mapping[str, Mapping[str, bool]]


class Seal(NamedTuple):
    id: str  # new for each sealing
    glance: int  # changes with anything in it
    digest: str  # of the content, wherever it was made
    mentions: dict[str, list[str]]  # for each text that was looked for and found: the paths that hold it
    is_venv: bool = False
    change: Change | None = None  # once one has been noticed
    newest_ns: int = 0  # the last change of any path, bytecode too, before the sealing
    strays: Mapping[str, Mapping[str, bool]] = {}  # by the place where they were made: archives, and if each was used
    pieces: Mapping[str, Sequence[tuple[int, int]]] = {}  # of its own place, by compiled file


class Change(NamedTuple):
    path: str
    time: float


class _Content(NamedTuple):
    hash: str  # without the folder's own place
    found: set[bytes]
    start: bytes


def make(
    folder: str,
    texts: Iterable[str] = (),
    optional: Sequence[str] = (),
    *,
    is_venv: bool = False,
    strays: Strays | None = None,
    is_stray: Callable[[str, os.stat_result, bytes], bool] = lambda *_: False,
) -> Seal:
    """Reads the folder once, and notes which paths hold these texts. An `optional` subfolder that none names goes.

    It came with those `strays`. `is_stray` finds its own, and is given each file's first bytes.
    """
    mentions: dict[str, list[str]] = {}
    own_strays, compiled = {}, []
    wanted, hashes = [os.fsencode(text) for text in (*texts, *optional)], {}
    entries, unnamed = list(walk(folder, skip_unreadable=True)), {f"{path}/" for path in optional}
    pending = entries
    while pending:
        skipped = tuple(unnamed)
        for path, about in pending:
            if not f"{path}/".startswith(skipped):
                hashes[path], found, start = _read(folder, path, about.st_mode, wanted)
                if is_stray(path, about, start):
                    own_strays[path] = False
                elif start.startswith(pieces.COMPILED) and folder.endswith(places.ENDING) and not is_venv:
                    compiled.append(path)
                for text in map(os.fsdecode, found):
                    mentions.setdefault(text, []).append(path)
                    unnamed.discard(f"{text}/")
        pending = [entry for entry in pending if entry[0] not in hashes] if len(unnamed) < len(skipped) else []
    for path in unnamed:
        remove(f"{folder}/{path[:-1]}")
    entries = [entry for entry in entries if entry[0] in hashes]
    listing = _listing(entries)
    digest = _hash([(path, mode, hashes[path]) for path, (mode, *_) in listing.items()])
    _outlast_coarse_clock(listing)
    newest = max((about.st_ctime_ns for _, about in entries), default=0)
    strays = {**(strays or {}), **({places.place_of(folder): own_strays} if own_strays else {})}
    cut = {path: some for path in compiled if (some := pieces.find(f"{folder}/{path}", folder))}
    seal = Seal(os.urandom(8).hex(), _glance(folder), digest, mentions, is_venv, None, newest, strays, cut)
    _write(folder, seal, {path: [*metadata, hashes[path]] for path, metadata in listing.items()})
    return seal


def read(folder: str) -> Seal | None:
    try:
        with open(folder + SUFFIX, "rb") as file:
            seal = Seal(*json.loads(file.readline()))
    except (OSError, TypeError, ValueError):
        return None
    return seal._replace(change=seal.change and Change(*seal.change))


def check(folder: str) -> Change | None:
    """The first change since it was sealed. Only metadata is read, unless that leaves a doubt.

    Jobs check side by side and overwrite each other's findings, so only an unchanged folder's metadata is renewed.
    """
    seal = read(folder)
    if not seal or seal.change:
        return seal.change if seal else Change("", 0)
    if (glance := _glance(folder)) == seal.glance:
        return None
    entries = list(walk(folder, skip_unreadable=True))
    listing = _listing(entries)
    false = bytecode.find_false(folder, (entry for entry in entries if entry[1].st_ctime_ns > seal.newest_ns))
    with open(folder + SUFFIX, "rb") as file:
        header, sealed = map(json.loads, file)
    if header[0] != seal.id:
        return Change("", 0)
    changed = [path for path in {**sealed, **listing} if _differs(folder, path, sealed.get(path), listing, seal)]
    changed += false
    changes = [Change(path, _time_of_change(folder, path)) for path in changed or [""] * (not os.path.isdir(folder))]
    change = min(changes, key=lambda change: change.time, default=None)
    with contextlib.suppress(OSError):  # it may be another user's
        if change:
            _write(folder, seal._replace(change=change), sealed)
        else:
            renewed = {path: [*listing[path], was[4]] for path, was in sealed.items()}
            _write(folder, seal._replace(glance=glance), renewed)
    return change


def edits(folder: str, copy: str) -> list[str]:
    """The files of the sealed folder's tree that have another content in the copy."""
    with open(folder + SUFFIX, "rb") as file:
        _, sealed = map(json.loads, file)
    return [
        path
        for path, now in _listing(walk(copy, skip_unreadable=True)).items()
        if path.startswith("tree/") and "/.git/" not in path and (was := sealed.get(path))
        if tuple(was[1:3]) != now[1:3] and was[4] != _read(copy, path, now[0], ()).hash
    ]


def broken(folders: Sequence[str]) -> list[str]:
    return [folder for folder in folders if check(folder)]


def _glance(folder: str) -> int:
    """Any write, addition or removal moves a time of change forward, so their sum is enough to see one."""
    mounts, pending, total = {f"{folder}/{mount}" for mount in mounts_below(folder)}, [folder], 0
    for current in pending:
        with contextlib.suppress(OSError):
            descriptor = os.open(current, os.O_RDONLY | os.O_DIRECTORY)
            try:
                total += os.fstat(descriptor).st_ctime_ns
                for name in os.listdir(descriptor):
                    about = os.lstat(name, dir_fd=descriptor)
                    if not stat.S_ISDIR(about.st_mode):
                        total += about.st_ctime_ns + about.st_size
                    elif f"{current}/{name}" not in mounts:
                        pending.append(f"{current}/{name}")
            finally:
                os.close(descriptor)
    return total


def _differs(folder: str, path: str, was: Sequence[object] | None, listing: Listing, seal: Seal) -> bool:
    now = listing.get(path)
    if was is None:
        # Packages keep what they compile at run time in their own folders.
        return not seal.is_venv or os.path.basename(os.path.dirname(path)) in ("site-packages", "bin")
    if now is None or tuple(was[:3]) != now[:3]:
        return True
    # A new hard link moves the last time too, and so does a write whose time was put back.
    return was[3] != now[3] and was[4] != _read(folder, path, now[0], ()).hash


def _time_of_change(folder: str, path: str) -> float:
    while path and not os.path.lexists(f"{folder}/{path}"):
        path = os.path.dirname(path)
    return os.lstat(f"{folder}/{path}").st_ctime if os.path.isdir(folder) else time.time()


def _listing(entries: Iterable[tuple[str, os.stat_result]]) -> Listing:
    """Without what Python and git write when they are only asked to read."""
    return {
        path: (about.st_mode, 0, 0, 0)
        if stat.S_ISDIR(about.st_mode)
        else (about.st_mode, about.st_size, about.st_mtime_ns, about.st_ctime_ns)
        for path, about in entries
        if "__pycache__" not in path and not (".git/" in path and path.endswith(("/index", "/index.lock")))
    }


def _read(folder: str, path: str, mode: int, wanted: Sequence[bytes]) -> _Content:
    content, start, tail, place = hashlib.sha256(), b"", b"", os.fsencode(places.place_of(folder))
    found: set[bytes] = set()
    with contextlib.suppress(PermissionError, FileNotFoundError):
        blocks: Iterable[tuple[int, bytes]] = read_blocks(f"{folder}/{path}") if stat.S_ISREG(mode) else ()
        if stat.S_ISLNK(mode):
            blocks = [(0, os.fsencode(os.readlink(f"{folder}/{path}")))]
        for offset, block in blocks:
            content.update(b"%d:" % offset + block.replace(place, b""))
            start, window = start or block[:32], tail + block
            found.update(text for text in wanted if text in window)
            tail = window[-4 * places.LENGTH :]
    if stat.S_ISDIR(mode):  # CMake and gcov repeat absolute paths as folders
        found.update(text for text in wanted if os.fsencode(path).endswith((text, text + places.ENDING.encode())))
    return _Content(content.hexdigest()[:24], found, start if stat.S_ISREG(mode) else b"")


def _outlast_coarse_clock(listing: Listing) -> None:
    """Where times are whole seconds, a write in the same second as the last would not show."""
    newest = max((metadata[3] for metadata in listing.values()), default=1)
    if newest and not newest % 10**9:
        time.sleep(min(max(newest / 1e9 + 1 - time.time(), 0), 1))


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _write(folder: str, seal: Seal, entries: dict[str, list[object]]) -> None:
    replace_text(folder + SUFFIX, f"{json.dumps(seal)}\n{json.dumps(entries)}\n")
