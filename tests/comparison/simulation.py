"""Seeded comparisons on a noisy machine, decided by the product's own code."""

import random
from typing import NamedTuple

from rigrun.comparison.decision import Decision
from rigrun.node.turn_files import BASELINE, CANDIDATE, sides_of
from rigrun.plan.job import MOST_PAIRS

# What a run multiplies the machine's speed by.
DRIFTS = {
    "slowing by 1% a run": lambda _: 0.99,
    "speeding up by 1% a run": lambda _: 1.01,
    "wandering by 1% a run": lambda generator: generator.gauss(1, 0.01),
}


class Rates(NamedTuple):
    alarms: float  # of runs
    pairs: float  # of a job, on average
    covered: float  # of intervals, those that hold the truth


def compare(generator, drift, losses, metrics_in_run, noise=0.02):
    """One job, with a loss for each metric. Returns its differences."""
    decision, speed = Decision(dict.fromkeys(losses, "higher"), metrics_in_run), 1.0
    for pair in range(1, MOST_PAIRS + 1):
        turns = {}
        for side in sides_of(pair):
            speed *= drift(generator)
            scale = {name: 1 - loss * (side == CANDIDATE) for name, loss in losses.items()}
            turns[side] = {name: speed * scale[name] * generator.gauss(1, noise) for name in losses}
        decision.add(turns[BASELINE], turns[CANDIDATE])
        if decision.is_clear:
            break
    return decision.differences


def simulate(runs, drift, loss, *, jobs=1, metrics=1):
    """The loss is in one metric of one job."""
    generator, alarms, pairs, covered = random.Random(1), 0, 0, 0
    for _ in range(runs):
        losses = [{f"m{n}": loss * (job == n == 0) for n in range(metrics)} for job in range(jobs)]
        found = [compare(generator, drift, some, jobs * metrics) for some in losses]
        alarms += any(it.verdict == "regression" for job in found for it in job.values())
        pairs += sum(max(len(it.pairs) for it in job.values()) for job in found)
        covered += found[0]["m0"].low <= -loss <= found[0]["m0"].high
    return Rates(alarms / runs, pairs / runs / jobs, covered / runs)
