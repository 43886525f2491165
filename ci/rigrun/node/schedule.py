"""Decides which jobs start next: longest remaining path first, within each cluster's slots and devices."""

from __future__ import annotations

import heapq
import sys
from collections import Counter, defaultdict
from typing import Collection, Generic, Iterator, Mapping, NamedTuple, Protocol, Sequence, Tuple, TypeVar

_Rank = Tuple[float, float, int, str]
_AHEAD = 1e9  # seconds


class Demand(NamedTuple):
    cluster: str
    needs: Sequence[str]
    devices: float
    exclusive: bool
    timeout: float | None  # if it states one
    after: Sequence[str] = ()  # the needs that need not pass


class _Job(Protocol):
    """The runner's, or a detached run's."""

    @property
    def id(self) -> str: ...

    @property
    def demand(self) -> Demand: ...


Job = TypeVar("Job", bound=_Job)


class Capacity(NamedTuple):
    slots: int
    devices: int | None  # None where another scheduler hands out devices and hosts


class _Shape(NamedTuple):
    cluster: str
    devices: float
    exclusive: bool


class Schedule(Generic[Job]):
    """`jobs` are in an order where each follows its needs; needs outside them count as passed.

    Those in `first`, and their needs, go ahead of all others.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        capacities: Mapping[str, Capacity],
        limit: int | None,
        seconds: Mapping[str, float],
        first: Collection[str] = (),
    ) -> None:
        self._jobs = {job.id: job for job in jobs}
        self._demands = {job.id: job.demand for job in jobs}
        self._capacities = capacities
        self._limit = limit or len(jobs)
        self._dependants: dict[str, list[Job]] = defaultdict(list)
        self._unmet: dict[str, int] = {}
        self._regardless = {(need, job.id) for job in jobs for need in self._demands[job.id].after}
        for job in jobs:
            needs = [need for need in self._demands[job.id].needs if need in self._jobs]
            self._unmet[job.id] = len(needs)
            for need in needs:
                self._dependants[need].append(job)
        self._ranks = self._rank(jobs, seconds, first)
        self._ready: dict[_Shape, list[_Rank]] = defaultdict(list)
        self._running: set[str] = set()
        self._slots: Counter[str] = Counter()
        self._devices: dict[str, float] = defaultdict(float)
        self._sizes: dict[str, float] = {}  # of retries that count for another number of devices
        for job in jobs:
            if not self._unmet[job.id]:
                self._enqueue(job)

    def _rank(self, jobs: Sequence[Job], seconds: Mapping[str, float], first: Collection[str]) -> dict[str, _Rank]:
        # Until there is a history, the stated time limits are the best guess at which jobs are long.
        seconds = seconds or {job: demand.timeout for job, demand in self._demands.items() if demand.timeout}
        usual = sum(seconds.values()) / len(seconds) if seconds else 1.0
        ranks: dict[str, _Rank] = {}
        for position, job in reversed(list(enumerate(jobs))):
            longest_after = min((ranks[other.id][0] for other in self._dependants.get(job.id, ())), default=0.0)
            size = sys.maxsize if self._demands[job.id].exclusive else self._demands[job.id].devices
            own = seconds.get(job.id, usual) + _AHEAD * (job.id in first)
            ranks[job.id] = (longest_after - own, -size, position, job.id)
        return ranks

    @property
    def done(self) -> bool:
        return not self._unmet

    def take(self) -> Iterator[Job]:
        """Jobs to start now. What the first in line waits for is kept for it, so small jobs cannot starve it."""
        while len(self._running) < self._limit and (shape := self._next_shape()):
            job = self._jobs[heapq.heappop(self._ready[shape])[-1]]
            self._occupy(job, +1)
            yield job

    def _next_shape(self) -> _Shape | None:
        closed: set[str] = set()
        reserved: set[str] = set()
        for _, shape in sorted((queue[0], shape) for shape, queue in self._ready.items() if queue):
            capacity = self._capacities[shape.cluster]
            if shape.cluster in closed or (shape.devices and shape.cluster in reserved):
                continue
            if self._slots[shape.cluster] + (capacity.slots if shape.exclusive else 1) > capacity.slots:
                closed.add(shape.cluster)
            elif round(self._devices[shape.cluster] + shape.devices, 6) > (capacity.devices or 0):
                reserved.add(shape.cluster)
            else:
                return shape
        return None

    def adopt(self, job: Job) -> None:
        """Counts a ready job that is running already."""
        queue = self._ready[self._shape(job)]
        queue.remove(self._ranks[job.id])
        heapq.heapify(queue)
        self._occupy(job, +1)

    def retry(self, job: Job, devices: float | None = None) -> None:
        """`devices` is how many it counts for from now on."""
        self._occupy(job, -1)
        if devices is not None:
            self._sizes[job.id] = devices
        self._enqueue(job)

    def give_up_devices(self, job: Job) -> None:
        """Of a job that has started, and may wait long for them."""
        self._occupy(job, -1)
        self._sizes[job.id] = 0
        self._occupy(job, +1)

    def finish(self, job: Job, *, passed: bool) -> list[Job]:
        """Returns the jobs that can now never run."""
        self._occupy(job, -1)
        del self._unmet[job.id]
        ended = [job]
        for need in ended:
            for dependant in (it for it in self._dependants.get(need.id, ()) if it.id in self._unmet):
                if passed or (need.id, dependant.id) in self._regardless:
                    self._unmet[dependant.id] -= 1
                    if not self._unmet[dependant.id]:
                        self._enqueue(dependant)
                else:
                    del self._unmet[dependant.id]
                    ended.append(dependant)
        return ended[1:]

    def _shape(self, job: Job) -> _Shape:
        demand = self._demands[job.id]
        if self._capacities[demand.cluster].devices is None:
            return _Shape(demand.cluster, 0, False)
        return _Shape(demand.cluster, self._sizes.get(job.id, demand.devices), demand.exclusive)

    def _enqueue(self, job: Job) -> None:
        heapq.heappush(self._ready[self._shape(job)], self._ranks[job.id])

    def _occupy(self, job: Job, sign: int) -> None:
        shape = self._shape(job)
        (self._running.add if sign > 0 else self._running.remove)(job.id)
        self._slots[shape.cluster] += sign * (self._capacities[shape.cluster].slots if shape.exclusive else 1)
        self._devices[shape.cluster] += sign * shape.devices
