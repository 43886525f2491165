"""Finds devices and nodes on which jobs fail that pass elsewhere, from a run's attempts alone.

Setting one aside is cheap and can be undone, so it takes little evidence. Naming one as bad takes more.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from rigrun.node.reasons import Retry
from rigrun.results import BadHardware, JobResult, Reason

_IN_A_ROW = 3
_TOGETHER_SECONDS = 0.25
_CHANCE_TO_SET_ASIDE, _CHANCE_TO_NAME = 0.2, 0.01
_SAYS_ITSELF = (Reason.DEVICE_FAULT, Reason.NO_DEVICE)
_NO_EVIDENCE = (Reason.DEVICE_BUSY, Reason.TESTS_VANISHED, Reason.KEPT_SECRET, Reason.BASELINE)


class Unit(NamedTuple):
    cluster: str
    host: str
    device: str | None  # None for a whole node of a batch scheduler

    @property
    def level(self) -> tuple[str, bool]:
        """Nodes are compared with nodes, and devices with devices."""
        return self.cluster, self.device is None

    def describe(self) -> str:
        return f"device {self.device} of {self.host}" if self.device else f"node {self.host}"


Streaks = dict[Unit, dict[str, JobResult]]  # by unit and job


def units_of(result: JobResult) -> list[Unit]:
    """Those of which its outcome says something."""
    if result.reason is Reason.PREEMPTED:
        return []
    devices = [*[None] * bool(result.node), *(() if result.reason is Reason.NODE_FAILURE else result.devices)]
    return [Unit(result.cluster, result.node or result.host, device) for device in devices]


class Hardware:
    def __init__(self) -> None:
        self._faults: dict[Unit, str] = {}  # that a vendor's tool reported
        self._streaks: Streaks = defaultdict(dict)  # the failures since each one's last pass
        self._failed_on: dict[str, list[list[Unit]]] = defaultdict(list)
        self._tried_on: dict[str, list[Unit]] = defaultdict(list)  # by job, where it did not simply pass
        self._passed: set[str] = set()
        self._pass_starts: dict[str, list[float]] = defaultdict(list)  # by cluster
        self._passes: Counter[Unit] = Counter()
        self._failures: Counter[str] = Counter()  # by cluster
        self._attempts: Counter[str] = Counter()

    def note(self, job: str, result: JobResult, *, is_repeated: bool) -> None:
        units = units_of(result)
        self._faults |= {Unit(result.cluster, result.node or result.host, it): why for it, why in result.faults.items()}
        if units and (is_repeated or result.status != "passed"):
            self._tried_on[job] += units
        if not units or result.cached or result.disturbed:
            return
        if result.status == "passed":
            self._note_pass(job, result, units)
        elif result.reason and result.reason.retry is not Retry.NEVER and result.reason not in _NO_EVIDENCE:
            self._failures[result.cluster] += 1
            self._attempts[result.cluster] += 1
            self._failed_on[job].append(units)
            for unit in units:
                self._streaks[unit][job] = result

    def _note_pass(self, job: str, result: JobResult, units: list[Unit]) -> None:
        self._passed.add(job)
        self._pass_starts[result.cluster].append(result.started or 0)
        self._attempts[result.cluster] += 1
        for unit in units:
            self._passes[unit] += 1
            # A job without devices vouches for the node, but not for those.
            streak = self._streaks.pop(unit, {})
            if left := {other: it for other, it in streak.items() if it.devices and not result.devices}:
                self._streaks[unit] = left

    def forget(self, job: str) -> None:
        """It has changed, so what it does next says nothing about where it failed."""
        self._failed_on.pop(job, None)
        self._tried_on.pop(job, None)
        self._passed.discard(job)
        for streak in self._streaks.values():
            streak.pop(job, None)

    def _suspects(self, unit: Unit) -> dict[str, JobResult]:
        """The failures in its streak, but for those of jobs that fail elsewhere too."""
        return {
            job: result
            for job, result in self._streaks[unit].items()
            if job in self._passed or all(unit in units for units in self._failed_on[job])
        }

    def _peers(self, unit: Unit) -> int:
        return sum(it.level == unit.level for it in {*self._passes, *self._streaks})

    def _chance(self, unit: Unit, count: int, streaks: Streaks) -> float:
        """That so many failures in a row befall some unit, if all fail alike. It is Fisher's exact test."""
        explained = _count(streaks.values()) - len(streaks[unit])  # by other bad units
        failures, attempts = (total[unit.cluster] - explained for total in (self._failures, self._attempts))
        return self._peers(unit) * math.comb(failures, count) / math.comb(attempts, count)

    def _long_streaks(self, cluster: str) -> Streaks:
        """A node stands for its devices."""
        streaks = {unit: self._suspects(unit) for unit in list(self._streaks) if unit.cluster == cluster}
        long = {unit: streak for unit, streak in streaks.items() if len(streak) >= _IN_A_ROW or _says_itself(streak)}
        return {unit: it for unit, it in long.items() if not unit.device or unit._replace(device=None) not in long}

    def _had_control(self, unit: Unit, streak: dict[str, JobResult]) -> bool:
        """Whether a job that began meanwhile has passed. If none has, the cause may have been an outage for all."""
        first = min(result.started or 0 for result in streak.values()) - _TOGETHER_SECONDS
        last = max((result.started or 0) + result.seconds for result in streak.values())
        return any(first <= start <= last for start in self._pass_starts[unit.cluster])

    def set_aside(self, cluster: str, devices: int = 0) -> dict[Unit, str]:
        """With the reason. The surest come first. `devices` is how many it has, if that is known."""
        found = {unit: why for unit, why in self._faults.items() if unit.cluster == cluster}
        streaks = self._long_streaks(cluster)
        found |= {unit: said.message for unit, streak in streaks.items() if (said := _says_itself(streak))}
        are_all_failures = self._failures[cluster] == _count(streaks.values())
        for unit, streak in streaks.items():
            is_rare = len(streaks) <= max(1, max(self._peers(unit), devices) * 3 // 4)
            deserves_trial = not (self._passed.isdisjoint(streak) or self._had_control(unit, streak))
            if (
                is_rare
                and not deserves_trial
                and (are_all_failures or self._chance(unit, len(streak), streaks) <= _CHANCE_TO_SET_ASIDE)
            ):
                found.setdefault(unit, f"{len(streak)} jobs in a row failed on it")
        return found

    def to_avoid(self, job: str, cluster: str) -> list[Unit]:
        """For its next attempt, the worst first: a retry also keeps off those on which jobs have only failed."""
        own = self._tried_on.get(job, [])
        doubtful = (
            unit for unit in list(self._streaks if own else ()) if not self._passes[unit] and self._suspects(unit)
        )
        return [unit for unit in dict.fromkeys([*reversed(own), *doubtful]) if unit.cluster == cluster]

    def bad(self) -> tuple[BadHardware, ...]:
        found = dict(self._faults)
        for streaks in map(self._long_streaks, self._failures):
            for unit, streak in streaks.items():
                proven = len(streak.keys() & self._passed)
                if said := _says_itself(streak):
                    found.setdefault(unit, said.message)
                elif (
                    proven >= _IN_A_ROW
                    and self._had_control(unit, streak)
                    and self._chance(unit, proven, streaks) <= _CHANCE_TO_NAME
                ):
                    found.setdefault(unit, f"{proven} jobs in a row failed on it, and passed elsewhere")
        return tuple(
            BadHardware(**unit._asdict(), why=why, exclude=":".join(filter(None, unit[1:])))
            for unit, why in found.items()
            if not (unit.device and unit._replace(device=None) in found)
        )

    def failed_only_on(self, job: str, bad: Iterable[BadHardware]) -> bool:
        """So it is not flaky."""
        units = {Unit(it.cluster, it.host, it.device) for it in bad}
        return job in self._failed_on and all(not units.isdisjoint(some) for some in self._failed_on[job])


def _says_itself(streak: dict[str, JobResult]) -> JobResult | None:
    """A fault in the log of a job with several devices does not say whose it is. Where the tool does, that counts."""
    faults = (it for it in streak.values() if it.reason in _SAYS_ITSELF and it.faults.keys().isdisjoint(it.devices))
    return next((it for it in faults if it.node or len(it.devices) == 1), None)


def _count(streaks: Iterable[dict[str, JobResult]]) -> int:
    """Of attempts. One with several devices is in several streaks."""
    return len({(job, result.attempts) for streak in streaks for job, result in streak.items()})
