"""What a root holds that is provably rigrun's, and its removal."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from rigrun.errors import UserError
from rigrun.hosts.host import Host
from rigrun.hosts.shell import compose

_DIGIT, _HEX = "[0-9]", "[0-9a-f]"
_NAMES = {"key": _HEX * 20, "run": f"{_DIGIT * 8}-{_DIGIT * 6}-{_HEX * 6}"}
_PATH = re.compile(rf"(\w+/(?:{'|'.join(_NAMES.values())}))([./][\w.-]+)?")
# What must follow an entry's name in some path, since a root may be shared with other programs.
_MARKERS = {
    "runs": r"/(uses|lease|stop|journal\.jsonl)",
    "builds": r"/claims",
    "trees": r"\.(lock|[\w-]+\.manifest|(partial|damaged)\.\w+)",
    "mirrors": r"\.git\.lock",
}


class Entry(Struct, frozen=True, kw_only=True):
    name: str  # such as trees/<key>
    paths: list[str]  # to remove
    stamps: dict[str, str]  # when these and its markers last changed
    lock: str  # stays, as removing it could let two holders in

    @property
    def last_use(self) -> float:
        return max(map(float, self.stamps.values()))


class Lease(NamedTuple):
    run: str
    until: float
    uses: list[str]  # names of entries


class Contents(Struct, frozen=True, kw_only=True):
    path: str
    now: float  # by the host's clock
    entries: list[Entry] = []
    leases: list[Lease] = []
    locked: list[str] = []
    unreadable: dict[str, float] = {}  # other users' runs, and when they last changed


class Root(NamedTuple):
    host: Host
    path: str

    def survey(self) -> Contents:
        records: dict[str, list[list[str]]] = defaultdict(list)
        for kind, *fields in self._step("survey", **_NAMES):
            records[kind].append(fields)
        if not records:
            return Contents(path=self.path, now=0)
        [[now, user, *path]] = records["clock"]
        stamps = {fields[3]: float(fields[2]) for fields in records["path"]}
        return Contents(
            path="\t".join(path),
            now=float(now),
            entries=_entries(records["path"], user),
            leases=[_lease(run, until, "\t".join(uses)) for run, until, *uses in records["lease"]],
            locked=[lock for [lock] in records["locked"]],
            unreadable={run: stamps[run] for [run] in records["closed"] if run in stamps},
        )

    def measure(self, entries: Sequence[Entry]) -> dict[str, int]:
        """The bytes that each entry adds to those before it."""
        paths = [path for entry in entries for path in entry.paths]
        sizes = {path: int(size) for size, path in self._step("measure", paths=paths)} if paths else {}
        return {entry.name: sum(sizes.get(path, 0) for path in entry.paths) for entry in entries}

    def remove(self, entries: Sequence[Entry]) -> dict[str, str]:
        """Says what stays after all: by name, `busy` or the system's complaint."""
        records = self._step(
            "prune",
            names=[entry.name for entry in entries],
            locks=[entry.lock for entry in entries],
            paths=["\n".join(entry.paths) for entry in entries],
            stamps=["\n".join(f"{stamp} {path}" for path, stamp in entry.stamps.items()) for entry in entries],
        )
        return {name: " ".join(why) for name, *why in records}

    def _step(self, name: str, **values: str | Iterable[str]) -> list[list[str]]:
        done = self.host.run(compose("clean/clean.sh", root=self.path, step=name, **values), timeout=None)
        if done.status:
            raise UserError(f"cluster '{self.host.name}': {done.complaint}")
        return [record.split("\t") for record in done.text.split("\0")[:-1]]


def _entries(listing: list[list[str]], user: str) -> list[Entry]:
    stamps: dict[str, dict[str, str]] = defaultdict(dict)
    proven, foreign = set(), set()
    for kind, owner, stamp, path, *more in listing:
        if more or not (parts := _PATH.fullmatch(path)):
            continue
        name, rest = parts.groups("")
        stamps[name][path] = stamp
        if re.fullmatch(_MARKERS[name.partition("/")[0]], rest):
            proven.add(name)
        if kind == "symbolic link" or (owner != user and not rest.startswith("/")):
            foreign.add(name)
    entries = []
    for name in sorted(proven - foreign):
        lock = next((path for path in stamps[name] if path.endswith((".lock", "/journal.jsonl"))), "")
        if paths := sorted(path for path in stamps[name] if path.count("/") == 1 and path != lock):
            entries.append(Entry(name=name, paths=paths, stamps=stamps[name], lock=lock))
    return entries


def _lease(run: str, until: str, uses: str) -> Lease:
    """A lease that cannot be read, as when the disk was full, has not expired."""
    names = ["/".join(path.split("/")[-2:]) for path in uses.split("\n")]
    return Lease(run, float(until) if re.fullmatch(r"\d+(\.\d*)?", until) else math.inf, names)
