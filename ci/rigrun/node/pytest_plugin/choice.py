"""Which of the collected tests are this shard's. Every shard works that out alone, and all get the same answer."""

from __future__ import annotations

import hashlib
import heapq
import re
import zlib
from collections import Counter, defaultdict
from typing import Any, Iterable, Mapping, Sequence

from .records import Settings

_SHORTEST = 0.001


def unique(node_ids: list[str]) -> list[str]:
    """pytest may give two tests one id."""
    if len(set(node_ids)) == len(node_ids):
        return node_ids
    seen: Counter[str] = Counter()
    names = []
    for node_id in node_ids:
        seen[node_id] += 1
        names.append(node_id if seen[node_id] == 1 else f"{node_id} #{seen[node_id]}")
    return names


def digest(tests: Iterable[str]) -> str:
    return hashlib.sha256(ascii(sorted(tests)).encode()).hexdigest()[:20]


def family(test: str, parameters: Iterable[str]) -> str:
    """pytest names an object by its position, as in `dtype0`. From a set, each process may get another order."""
    start, bracket, rest = test.partition("[")
    names = "|".join(map(re.escape, parameters))
    return start + bracket + re.sub(rf"(?<![^-])({names})\d+(?=[-\]])", r"\1", rest) if names else test


def has_fixed_order(value: Any) -> bool:
    """In processes that share a hash seed. Other objects are hashed by their address, and a list is in no set."""
    if isinstance(value, (tuple, frozenset)):
        return all(map(has_fixed_order, value))
    return isinstance(value, (str, bytes, int, float)) or type(value).__hash__ is None


def of_shard(tests: Sequence[str], settings: Settings, families: Mapping[str, str] = {}) -> list[str]:
    """The longest test goes to the shard with the least work, and so on. They keep their order, and their family."""
    if settings.shards == 1:
        return list(tests)
    seconds: dict[str, float] = defaultdict(float)
    for test in sorted(tests):
        seconds[families.get(test, test)] += max(settings.seconds.get(test, settings.usual_seconds), _SHORTEST)
    # Equal ones are shuffled, or every eighth of a test's parameters would go to the same shard.
    ranked = sorted(seconds, key=lambda unit: (-seconds[unit], zlib.crc32(ascii(unit).encode()), unit))
    loads = [(0.0, number) for number in range(1, settings.shards + 1)]
    own = set()
    for unit in ranked:
        load, number = loads[0]
        heapq.heapreplace(loads, (load + seconds[unit], number))
        if number == settings.shard:
            own.add(unit)
    return [test for test in tests if families.get(test, test) in own]


def to_repeat(settings: Settings, session: int, tests_digest: str) -> list[str] | None:
    """None if the attempt before has no results of this session. Sessions that run at once may swap their numbers."""
    failed = [tests for earlier, tests in settings.repeat if earlier == tests_digest]
    return sorted({test for tests in failed for test in tests}) if failed and session <= len(settings.repeat) else None


def narrowed(own: Sequence[str], asked: Sequence[str]) -> list[str]:
    """What lies both in the command's paths and in the user's. All are absolute, and may end as node ids do."""

    def is_within(inner: str, outer: str) -> bool:
        return inner == outer or inner.startswith((f"{outer}/", f"{outer}::", f"{outer}["))

    both = [max(a, b, key=len) for a in own for b in asked if is_within(a, b) or is_within(b, a)]
    return list(dict.fromkeys(both))
