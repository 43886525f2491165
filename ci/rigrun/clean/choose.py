"""Which entries may go: the old ones, and the least recently used beyond a size, but none in use."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rigrun.errors import UserError
from rigrun.load.values import duration
from rigrun.node.roots import Contents, Entry, Lease

_DAY = 86400.0
_DEFAULT_AGE = 14 * _DAY
_JUST_USED = 600.0
_LONGEST_RUN = 7 * _DAY  # assumed of a run whose lease we may not read


class Limits(NamedTuple):
    age: float
    size: float


def parse_limits(older_than: str | None, max_size: str | None) -> Limits:
    age = _DEFAULT_AGE if max_size is None else math.inf
    if older_than is not None:
        try:
            age = 0 if re.fullmatch(r"0+[smhd]?", older_than.lower()) else duration(older_than)
        except ValueError as error:
            raise UserError(f"--older-than: {error}") from None
    return Limits(age, math.inf if max_size is None else _size(max_size))


def _size(text: str) -> float:
    if not (parts := re.fullmatch(r"0|(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(?:i?b)?|b)", text.lower())):
        raise UserError(f"--max-size: '{text}' is not a size. Write it with a unit: 500M, 50G or 1.5T.")
    return float(parts[1] or 0) * 2.0 ** (10 * " kmgt".index(parts[2] or " "))


def in_use(contents: Contents, others: Iterable[Lease], limits: Limits) -> dict[str, str]:
    """Why each entry that must stay does. `others` are the leases of other roots whose runs use this one."""
    reasons = {}
    hidden = [run for run, changed in contents.unreadable.items() if contents.now - changed < _LONGEST_RUN]
    for entry in contents.entries:
        is_arriving = any(".partial." in path for path in entry.paths)  # a sync writes deep inside, for hours at worst
        if entry.lock in contents.locked:
            reasons[entry.name] = "it is being written"
        elif contents.now - entry.last_use < min(limits.age, _DAY if is_arriving else _JUST_USED):
            reasons[entry.name] = "it was used just now"
        elif hidden and not entry.name.startswith("runs/"):
            reasons[entry.name] = f"{hidden[0]}, which is another user's, may use it"
    for lease in (*contents.leases, *others):
        if lease.until > contents.now:
            reasons |= dict.fromkeys(lease.uses, f"{lease.run} uses it") | {lease.run: "it may have jobs running"}
    return reasons


def by_priority(entries: Iterable[Entry], busy: Mapping[str, str]) -> list[Entry]:
    """Those that must stay, then the most recently used."""
    return sorted(entries, key=lambda entry: (entry.name in busy, entry.last_use), reverse=True)


def beyond_limits(entries: Sequence[Entry], sizes: Mapping[str, int], now: float, limits: Limits) -> list[Entry]:
    """`entries` are in order of priority."""
    beyond, total = [], 0
    for entry in entries:
        total += sizes[entry.name]
        if now - entry.last_use >= limits.age or total > limits.size:
            beyond.append(entry)
    return beyond
