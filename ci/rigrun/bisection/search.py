"""Checks the ends, then narrows the range. Each step follows from the probes so far, so a resumption takes it too."""

from collections.abc import Callable, Mapping
from typing import Literal

from rigrun.errors import UserError, suggest

from .commits import Commits
from .levels import FEWEST_RUNS, MOST_RUNS, Levels, levels_of
from .probes import Probe, Probes

Verdict = Literal["good", "bad", "skip"]
_CHANCES = 2  # for a commit that could not be tried


class RefusalError(UserError):
    """The probes so far allow no bisection."""


class Search:
    def __init__(self, commits: Commits, probes: Probes, show: Callable[["Search", Probe], None]) -> None:
        self.levels: Levels | None = None  # None while a failure is sought
        self.is_clear = True  # the last range's bounds differ beyond noise
        self._ends: dict[str, Verdict] = {}
        self._commits = commits
        self._probes = probes
        self._show = show

    @property
    def has_checked_ends(self) -> bool:
        return bool(self._ends)

    def check_ends(self, directions: Mapping[str, str], metric: str | None) -> None:
        good, bad = self._commits.good, self._commits.bad
        first = self._end(good, 1)[0]
        if first.outcome == "failed" and not (metric and first.metrics):
            raise RefusalError(f"the job fails at the good end, {_explained(first)}")
        if metric or self._end(bad, 1)[0].outcome == "passed":
            if not (metric or directions):
                raise RefusalError(
                    "the job passes at both ends, and has no metric with 'better'. Name one with --metric."
                )
            self.levels = self._measure_ends({metric: directions.get(metric)} if metric else directions)
        self._ends = {good: "good", bad: "bad"}

    def narrow(self) -> list[str]:
        """The first bad commit, or else all that may be it, newest first."""
        while True:
            self._check_forks()
            tried = {probe.commit: self.verdict(probe.commit) for probe in self._probes.done}
            good = [commit for commit in tried if tried[commit] == "good"]
            bad = max((commit for commit in tried if tried[commit] == "bad"), key=self._commits.age.__getitem__)
            if not (suspects := self._commits.suspects(good, bad)):
                raise RefusalError(f"{bad[:12]} is bad, though a later commit is good. The metric is too unsteady.")
            if not (commit := self._next(suspects, tried) or self._unconfirmed(bad, good)):
                return sorted(suspects, key=self._commits.age.__getitem__)
            self._try(commit)

    def verdict(self, commit: str) -> Verdict | None:
        """None if it needs another probe."""
        if commit in self._ends:
            return self._ends[commit]
        if self.levels:
            if (values := self.values(commit)) and (side := self.levels.side_of(values)):
                return side
        elif ran := [probe for probe in self.probes_of(commit) if probe.outcome in ("passed", "failed")]:
            return "good" if ran[0].outcome == "passed" else "bad"
        return "skip" if self._cannot_succeed(commit) else None

    def probes_of(self, commit: str) -> list[Probe]:
        return [probe for probe in self._probes.done if probe.commit == commit]

    def values(self, commit: str) -> list[float]:
        metric = self.levels.metric if self.levels else None
        return [probe.metrics[metric] for probe in self.probes_of(commit) if metric in probe.metrics]

    def _check_forks(self) -> None:
        """A good end on another branch may hold a fix, so it does not vouch for the commit where the two part."""
        for fork in self._commits.forks:
            while not self.verdict(fork):
                self._try(fork)
            if self.verdict(fork) != "good":
                raise RefusalError(f"the ends are on two branches, and their fork {fork[:12]} is not good.")

    def _cannot_succeed(self, commit: str) -> bool:
        probes, values = self.probes_of(commit), self.values(commit)
        was_tried = any(probe.outcome != "untried" for probe in probes)
        return (was_tried and not values) or len(probes) - len(values) >= _CHANCES

    def _next(self, suspects: dict[str, int], tried: Mapping[str, Verdict | None]) -> str | None:
        """A close call, else a new commit, else one that could not be tried."""
        undecided = [commit for commit in suspects if commit in tried and not tried[commit]]
        if close := next(filter(self.values, undecided), None):
            return close
        if new := [commit for commit in suspects if commit not in tried]:
            avoid = [commit for commit in suspects if tried.get(commit) == "skip"]
            return self._commits.most_informative(new, suspects, avoid)
        return next(iter(undecided), None)

    def _unconfirmed(self, bad: str, good: list[str]) -> str | None:
        """A wrong call leaves its commit as a bound of the last range, so those must differ clearly, as the ends do."""
        if not self.levels:
            return None
        runs = {commit: self.values(commit) for commit in (bad, *self._commits.newest(good))}
        fewest = min(map(len, runs.values()))
        steps = (levels_of(self.levels.metric, runs[commit], runs[bad]) for commit in runs if commit != bad)
        self.is_clear = fewest >= FEWEST_RUNS and all(step.clear for step in steps)
        if self.is_clear:
            return None
        thin = [commit for commit in runs if len(runs[commit]) < MOST_RUNS and not self._cannot_succeed(commit)]
        return min(thin, key=lambda commit: len(runs[commit]), default=None)

    def _try(self, commit: str) -> None:
        self._show(self, self._probes.run(commit))

    def _end(self, commit: str, runs: int) -> list[Probe]:
        """That many fair tries of one end."""
        while len(fair := [probe for probe in self.probes_of(commit) if probe.outcome != "untried"]) < runs:
            if len(self.probes_of(commit)) - len(fair) >= _CHANCES:
                raise UserError(f"an end could not be tried, {_explained(self.probes_of(commit)[-1])}")
            self._try(commit)
        if fair[runs - 1].outcome == "unbuildable":
            raise RefusalError(
                f"what the job needs fails at an end, {_explained(fair[runs - 1])} Bisect that job instead."
            )
        return fair[:runs]

    def _measure_ends(self, directions: Mapping[str, str | None]) -> Levels:
        """The ends take turns, so that a drift of the machine touches both."""
        for runs in range(1, MOST_RUNS + 1):
            ends = [self._end(commit, runs) for commit in (self._commits.good, self._commits.bad)]
            values = {name: [[_value(probe, name) for probe in end] for end in ends] for name in directions}
            if runs < FEWEST_RUNS:
                continue
            measured = [levels_of(name, *values[name]) for name in directions]
            if not (worse := [levels for levels in measured if levels.worsens(directions[levels.metric])]):
                break
            if clear := [levels for levels in worse if levels.clear]:
                return min(clear, key=lambda levels: levels.noise / abs(levels.bad - levels.good))
        figures = [f"{one.metric} {one.good:g} and {one.bad:g}, noise {one.noise:.2g}" for one in measured]
        raise RefusalError(f"the bad end is not worse beyond noise, in {runs} runs of each: {'; '.join(figures)}.")


def _value(probe: Probe, metric: str) -> float:
    if metric in probe.metrics:
        return probe.metrics[metric]
    if probe.outcome == "failed" and not probe.metrics:
        raise RefusalError(f"{metric} cannot be measured, as the job fails at an end, {_explained(probe)}")
    raise RefusalError(f"the job reports no metric '{metric}' at {probe.commit[:12]}. {suggest(metric, probe.metrics)}")


def _explained(probe: Probe) -> str:
    return f"{probe.commit[:12]}: {probe.message}. See {probe.folder}."
