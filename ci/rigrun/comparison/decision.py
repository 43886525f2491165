"""Decides, pair by pair, whether a job's metrics are worse than its baseline's. docs/against.md gives the rule."""

from collections.abc import Mapping, Sequence
from typing import Literal

from rigrun.comparison.statistics import RISK_OF_ALARM, RISK_OF_CLEARING, estimate
from rigrun.results import Difference, Verdict

FEWEST_PAIRS = 4
_TOLERATED = 0.02  # a loss that is estimated at more may be a regression
_RULED_OUT = 0.05  # and a job is cleared once its loss cannot be this large
_BEYOND_NOISE = 0.25  # between the candidate's best turn and the baseline's worst
_LARGEST = 1e6  # so that a sentinel such as DBL_MAX overflows nothing

Better = Literal["higher", "lower"]
Metrics = Mapping[str, float]


class Decision:
    """`metrics_in_run` counts those of all jobs, so that a large run raises no more false alarms than a small one."""

    def __init__(self, directions: Mapping[str, Better], metrics_in_run: int) -> None:
        self.differences: dict[str, Difference] = {}  # empty until there are enough pairs
        self._directions = directions
        self._risk = RISK_OF_ALARM / metrics_in_run
        self._pairs: list[tuple[Metrics, Metrics]] = []

    @property
    def is_clear(self) -> bool:
        verdicts = {difference.verdict for difference in self.differences.values()}
        return "regression" in verdicts or bool(verdicts and "inconclusive" not in verdicts)

    def add(self, baseline: Metrics, candidate: Metrics) -> None:
        """While the job runs on for others, a metric that was cleared stays so, unless its new pairs show a loss."""
        self._pairs.append((baseline, candidate))
        for name, better in self._directions.items() if len(self._pairs) >= FEWEST_PAIRS else ():
            now = _difference([(old[name], new[name]) for old, new in self._pairs], better, self._risk)
            was_cleared = name in self.differences and self.differences[name].verdict != "inconclusive"
            loss = now.change if better == "lower" else -now.change
            if not (was_cleared and now.verdict == "inconclusive" and loss <= _TOLERATED):
                self.differences[name] = now


def _difference(pairs: Sequence[tuple[float, float]], better: Better, risk: float) -> Difference:
    olds, news = zip(*pairs, strict=True)
    level = sum(abs(old) / len(pairs) for old in olds) or sum(abs(new) / len(pairs) for new in news) or 1
    sign = 1 if better == "lower" else -1

    def lost(old: float, new: float) -> float:
        return max(-_LARGEST, min(sign * (new - old) / level, _LARGEST))

    losses = [lost(old, new) for old, new in pairs]
    loss = estimate(losses)
    if loss.mean > _BEYOND_NOISE:  # trimming widens the interval of a loss that comes and goes
        loss = min(loss, estimate(losses, is_trimmed=False), key=lambda it: it.margin(risk))
    # An alarm needs more evidence than a pass, so the interval reaches farther towards a gain.
    least, most = loss.mean - loss.margin(risk), loss.mean + loss.margin(RISK_OF_CLEARING)
    # A large loss that varies widens its own interval.
    if (smallest := min(lost(old, new) for old in olds for new in news)) > _BEYOND_NOISE:
        least = max(least, smallest)
    verdict: Verdict
    if round(loss.mean, 9) > _TOLERATED:
        verdict = "regression" if least > 0 else "inconclusive"
    elif most >= _RULED_OUT:
        verdict = "inconclusive"
    else:
        verdict = "better" if loss.mean < 0 and loss.is_clear(risk) else "no-regression"
    low, high = sorted((sign * least, sign * most))
    return Difference(better=better, verdict=verdict, change=sign * loss.mean, low=low, high=high, pairs=tuple(pairs))
