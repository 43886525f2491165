"""Counts and lists in messages."""

from __future__ import annotations

import itertools
from typing import Iterable, Sequence


def some(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def ranges(numbers: Iterable[int]) -> str:
    """As in `0-2, 5`."""
    runs = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    return some([f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def few(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (" and others" if len(names) > 3 else "")
