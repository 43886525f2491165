"""Summaries of a series of any length, in bounded memory."""

import random

from rigrun.results import Curve

EXACT_UP_TO = 100_000
MOST_POINTS = 500


class Median:
    """Exact for up to EXACT_UP_TO values; beyond that, the median of a fair and repeatable sample."""

    def __init__(self) -> None:
        self.count = 0
        self._sample: list[float] = []
        self._random = random.Random(0).random

    def add(self, value: float) -> None:
        self.count += 1
        if self.count <= EXACT_UP_TO:
            self._sample.append(value)
        elif (place := int(self._random() * self.count)) < EXACT_UP_TO:
            self._sample[place] = value

    def value(self) -> float:
        ordered = sorted(self._sample)
        middle = len(ordered) // 2
        return ordered[middle] / 2 + ordered[~middle] / 2  # halved first, as the sum could overflow


class ThinnedCurve:
    """At most MOST_POINTS evenly spaced points, the first and the last among them."""

    def __init__(self) -> None:
        self._kept: Curve = []
        self._last: Curve = []
        self._count = 0
        self._stride = 1

    def add(self, step: int, value: float) -> None:
        if (self._count - 1) % self._stride == 0:
            self._kept += self._last
            if len(self._kept) == MOST_POINTS:
                self._kept, self._stride = self._kept[::2], self._stride * 2
        self._last = [(step, value)]
        self._count += 1

    def points(self) -> Curve:
        return self._kept + self._last
