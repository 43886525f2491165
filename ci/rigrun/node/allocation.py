"""What a job asks of a batch scheduler."""

from __future__ import annotations

import math
from typing import Callable, Iterable, NamedTuple, Sequence


class Size(NamedTuple):
    devices: float = 0
    cpus: float = 0
    memory: float = 0  # in MiB

    def holds(self, other: Size) -> bool:
        return all(round(theirs, 6) <= ours for ours, theirs in zip(self, other))


UNLIMITED = Size(math.inf, math.inf, math.inf)


def combine(operation: Callable[..., float], *sizes: Size) -> Size:
    """Applies it to the devices of all, to their CPUs, and to their memory."""
    return Size(*map(operation, *sizes))


def total(sizes: Iterable[Size]) -> Size:
    return Size(*map(sum, zip(*sizes)))


class Backlog(NamedTuple):
    """Of the jobs that are still to run."""

    with_devices: Size  # the most that such jobs can use at once
    without_devices: Size
    largest: Size
    seconds: float  # the time limits along the longest chain
    least_seconds: float  # for an allocation to be of use to each


class Pack(NamedTuple):
    """For a job that may share an allocation."""

    limit: int  # on the run's shared allocations
    kind: str  # only jobs of one kind share
    need: Size
    backlog: Backlog  # of its kind
    inherited: Sequence[str] = ()  # patterns of the variables that other jobs may inherit
    devices_per_node: int | None = None  # if the cluster states it
    inside: str = ""  # the id of the user's allocation, if that is the one to use


class Allocation(NamedTuple):
    name: str
    timeout: float
    is_timeout_stated: bool = False
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    nodes: int | None = None
    cpus: int | None = None
    memory: str | None = None
    flags: Sequence[str] = ()
    gres: str = ""
    device_flag: str = "gres"
    devices: int = 0
    exclusive: bool = False
    spares: int = 0  # further devices to ask for, if no node can be avoided
    exclude: Sequence[str] = ()  # nodes
    avoid: Sequence[str] = ()  # nodes, as far as others are left, the worst first
    pack: Pack | None = None
    # Only a shared allocation has these.
    min_cpus: int = 0
    min_timeout: float = 0  # the scheduler may grant as little, to start it sooner
