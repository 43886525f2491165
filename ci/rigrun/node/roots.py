"""What a root holds that is provably rigrun's, and its removal."""

from __future__ import annotations

import contextlib
import fcntl
import glob
import math
import os
import re
import stat
import time
from collections import defaultdict
from typing import Iterator, Mapping, NamedTuple, Sequence

from rigrun.node.files import describe_error, read_text, remove, walk
from rigrun.node.users import absolute_root

BUSY = "busy"
_TRASH = ".rigrun-trash"
_KEY, _RUN = "[0-9a-f]{20}", r"\d{8}-\d{6}-[0-9a-f]{6}"
# By folder: an entry's name, the files inside it that show its use, and what must follow its name in some path,
# since a root may be shared with other programs.
_KINDS = {
    "runs": (_RUN, ("uses", "lease", "stop", "journal.jsonl"), r"/(uses|lease|stop|journal\.jsonl)"),
    "builds": (_KEY, ("claims", "complete"), r"/claims"),
    "ccache": ("objects", ("used",), "/used"),
    "trees": (_KEY, (), r"\.(lock|[\w-]+\.manifest|(partial|damaged)\.\w+)"),
    "mirrors": (_KEY, (), r"\.git\.lock"),
}


class Entry(NamedTuple):
    name: str  # such as trees/<key>
    paths: Sequence[str]  # to remove
    stamps: Mapping[str, int]  # when these and its markers last changed, in nanoseconds
    lock: str  # stays, as removing it could let two holders in

    @property
    def last_use(self) -> float:
        return max(self.stamps.values()) / 1e9


class Lease(NamedTuple):
    run: str
    until: float
    uses: Sequence[str]  # names of entries


class Contents(NamedTuple):
    path: str
    now: float  # by the host's clock
    entries: Sequence[Entry]
    leases: Sequence[Lease]
    locked: Sequence[str]
    unreadable: Mapping[str, float]  # other users' runs, and when they last changed


def scan(root: str) -> Contents:
    root, now = absolute_root(root), time.time()
    with contextlib.suppress(FileNotFoundError):
        os.listdir(root)  # raises if it is no folder
    found = {kind: _list(root, kind) for kind in _KINDS}
    entries = [entry for kind in _KINDS for name, paths in found[kind].items() for entry in _entry(name, paths)]
    leases, unreadable = [], {}
    for run in (run for run, paths in found["runs"].items() if run in paths):
        files = [f"{root}/{run}/lease", f"{root}/{run}/uses"]
        has_lease = os.path.exists(files[0])
        if not os.access(f"{root}/{run}", os.X_OK) or (has_lease and not all(os.access(f, os.R_OK) for f in files)):
            unreadable[run] = found["runs"][run][run].st_mtime
        elif has_lease:
            leases.append(_lease(run, *map(read_text, files)))
    locked = [entry.lock for entry in entries if entry.lock.endswith(".lock") and _is_locked(f"{root}/{entry.lock}")]
    return Contents(root, now, entries, leases, locked, unreadable)


def _list(root: str, kind: str) -> dict[str, dict[str, os.stat_result]]:
    """By entry, its paths."""
    pattern, markers, _ = _KINDS[kind]
    found: dict[str, dict[str, os.stat_result]] = defaultdict(dict)
    for file in sorted(map(os.path.basename, glob.glob(f"{glob.escape(root)}/{kind}/*"))):
        parts = re.fullmatch(f"({pattern})" + ("" if markers else r"(\.[\w.-]+)?"), file)
        for path in (f"{kind}/{file}", *(f"{kind}/{file}/{marker}" for marker in markers)):
            with contextlib.suppress(OSError):  # some have gone by now
                if parts:
                    about = os.lstat(f"{root}/{path}")
                    found[f"{kind}/{parts[1]}"][path] = about
    return found


def _entry(name: str, paths: Mapping[str, os.stat_result]) -> Iterator[Entry]:
    own = [path for path in paths if path.count("/") == 1]
    is_proven = any(re.fullmatch(_KINDS[name.partition("/")[0]][2], path[len(name) :]) for path in paths)
    has_link = any(stat.S_ISLNK(about.st_mode) for about in paths.values())
    lock = next((path for path in paths if path.endswith((".lock", "/journal.jsonl"))), "")
    if is_proven and not has_link and all(paths[path].st_uid == os.geteuid() for path in own) and own != [lock]:
        stamps = {path: about.st_mtime_ns for path, about in paths.items()}
        yield Entry(name, [path for path in own if path != lock], stamps, lock)


def _lease(run: str, until: str, uses: str) -> Lease:
    """A lease that cannot be read, as when the disk was full, has not expired."""
    names = ["/".join(path.split("/")[-2:]) for path in uses.splitlines()]
    return Lease(run, float(until) if re.fullmatch(r"\d+(\.\d*)?\n?", until) else math.inf, names)


def _is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def measure(root: str, entries: Sequence[Entry]) -> dict[str, int]:
    """The bytes that each entry adds to those before it: a file that several share counts towards the first."""
    counted: set[tuple[int, int]] = set()
    sizes = dict.fromkeys((entry.name for entry in entries), 0)
    for entry in entries:
        for about in (about for path in entry.paths for about in _all_under(f"{root}/{path}")):
            if (about.st_dev, about.st_ino) not in counted:
                sizes[entry.name] += about.st_blocks * 512
                if about.st_nlink > 1:
                    counted.add((about.st_dev, about.st_ino))
    return sizes


def _all_under(path: str) -> Iterator[os.stat_result]:
    with contextlib.suppress(OSError):
        yield os.lstat(path)
        yield from (about for _, about in walk(path, skip_unreadable=True))


def prune(root: str, entries: Sequence[Entry]) -> dict[str, str]:
    """Says what stays after all: by name, BUSY or the system's complaint."""
    stayed = {}
    for entry in entries:
        try:
            if (entry.lock and _is_locked(f"{root}/{entry.lock}")) or _has_changed(root, entry):
                stayed[entry.name] = BUSY
            else:
                _move_aside(root, entry)
        except OSError as error:  # noqa: PERF203
            stayed[entry.name] = describe_error(error)
    for trash in (path for kind in _KINDS for path in glob.glob(f"{glob.escape(root)}/{kind}/{_TRASH}.*")):
        try:
            if os.lstat(trash).st_uid == os.geteuid() and not os.path.islink(trash):
                remove(trash)
        except FileNotFoundError:  # noqa: PERF203
            pass
        except OSError as error:
            stayed[trash] = describe_error(error)
    return stayed


def _has_changed(root: str, entry: Entry) -> bool:
    try:
        return any(os.lstat(f"{root}/{path}").st_mtime_ns != stamp for path, stamp in entry.stamps.items())
    except FileNotFoundError:
        return True


def _move_aside(root: str, entry: Entry) -> None:
    """However this is interrupted, no half-removed entry is left under a name that counts."""
    for path in entry.paths:
        kind, _, name = path.partition("/")
        if kind == "builds":
            remove(f"{root}/{path}/complete")
        os.rename(f"{root}/{path}", f"{root}/{kind}/{_TRASH}.{os.urandom(4).hex()}.{name}")
