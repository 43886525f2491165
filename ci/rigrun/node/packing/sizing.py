"""How large and how long a shared allocation is, and which jobs fit into one."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple, Sequence

from rigrun.node.allocation import Allocation, Pack, Size, combine, total
from rigrun.node.job import Job

_MARGIN = 600.0  # for copying a job's tree, and for its clean-up
_LONGEST = 86400.0  # unless one job needs more


class Offer(NamedTuple):
    """What an allocation has. Until it starts, it is taken to have what was asked."""

    kind: str
    size: Size
    seconds: float  # in all
    slot: int  # no two at once have the same
    ends: float = math.inf
    node: str = ""
    devices: Sequence[str] = ()  # as NODE:DEVICE, if they have names


def pack_of(job: Job) -> Pack:
    assert job.allocation
    assert job.allocation.pack
    return job.allocation.pack


def fits(job: Job, offer: Offer, now: float) -> bool:
    """Once other jobs have made room."""
    assert job.allocation
    asked, pack = job.allocation, pack_of(job)
    seconds = asked.timeout + min(asked.timeout, _MARGIN)
    if not asked.is_timeout_stated:  # the default limit says nothing of how long it takes
        seconds = 0 if pack.inside else min(seconds, offer.seconds / 2)
    avoided = min(sum(device in job.devices.avoid for device in offer.devices), asked.spares)
    return (
        offer.kind == pack.kind
        and offer.size._replace(devices=offer.size.devices - avoided).holds(pack.need)
        and seconds <= min(offer.seconds, offer.ends - now)
        and offer.node not in asked.avoid
    )


def size_for(job: Job, node: Size, held: Size) -> Size:
    """As much of a node as the work can use, beyond what other allocations have `held` for it."""
    pack = pack_of(job)
    some, others = pack.backlog.with_devices, pack.backlog.without_devices
    part = min([1.0, *(most / wanted for most, wanted in zip(node, some) if wanted)])
    useful = combine(lambda some, others, held: min(some * part + others, some + others - held), some, others, held)
    size = combine(max, useful, pack.need, Size() if any(held) else pack.backlog.largest)
    excluded = Counter(name.partition(":")[0] for name in job.devices.excluded if ":" in name)
    size = total([size, Size(devices=max(excluded.values(), default=0) if size.devices else 0)])
    return combine(lambda amount, most: math.ceil(round(min(amount, most), 6)), size, node)


def request_for(job: Job, offer: Offer, avoided: Sequence[str]) -> Allocation:
    """Long enough for all the work, even if each job takes as long as it may."""
    assert job.allocation
    asked, backlog, size = job.allocation, pack_of(job).backlog, offer.size
    work = total([backlog.with_devices, backlog.without_devices])
    rounds = max(math.ceil(wanted / ours) for wanted, ours in zip(work, size) if ours)
    return asked._replace(
        name="rigrun",
        timeout=max(min(backlog.seconds * rounds, _LONGEST), backlog.least_seconds),
        min_timeout=backlog.least_seconds,
        devices=max(int(size.devices), asked.devices),
        cpus=None,
        min_cpus=int(size.cpus),
        memory=asked.memory and f"{size.memory:.0f}M",
        avoid=[*avoided, *asked.avoid],
    )
