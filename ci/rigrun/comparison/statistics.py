"""Confidence limits for a mean that is looked at again after each new value."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

# The risks of one look. tests/bench/against.py measures what they add up to.
RISK_OF_ALARM = 0.001  # of taking noise for a change
RISK_OF_CLEARING = 0.015  # of ruling out a change that is there
_VALUES_PER_TRIM = 8


class Estimate(NamedTuple):
    mean: float
    error: float  # the mean's standard error
    freedom: int  # its degrees of freedom

    def margin(self, risk: float) -> float:
        """The truth lies farther than this above the mean with that probability, and likewise below."""
        return self.error * _student(risk, self.freedom)

    def is_clear(self, risk: float) -> bool:
        """Whether it differs from zero beyond noise."""
        return abs(self.mean) > self.margin(risk)


def estimate(values: Sequence[float], *, is_trimmed: bool = True) -> Estimate:
    """Tukey and McLaughlin's trimmed mean, of two values or more: one hiccup must not hide a real change for good."""
    count, trim = len(values), len(values) // _VALUES_PER_TRIM * is_trimmed
    kept = sorted(values)[trim : count - trim]
    winsorized = [kept[0]] * trim + kept + [kept[-1]] * trim
    spread = math.dist(winsorized, [math.fsum(winsorized) / count] * count)
    return Estimate(math.fsum(kept) / len(kept), spread / math.sqrt(len(kept) * (len(kept) - 1)), len(kept) - 1)


@functools.cache
def _student(risk: float, freedom: int) -> float:
    """The value that Student's t exceeds with that probability."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, freedom) < 1 - 2 * risk else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _within(angle: float, freedom: int) -> float:
    """The probability that |t| is below sqrt(freedom) * tan(angle). It is the integral of a power of the cosine."""
    sin, cos = math.sin(angle), math.cos(angle)
    total, term = (2 * angle / math.pi, 2 * sin * cos / math.pi) if freedom % 2 else (0.0, sin)
    for power in range(freedom % 2, freedom - 1, 2):
        total, term = total + term, term * cos**2 * (power + 1) / (power + 2)
    return total
