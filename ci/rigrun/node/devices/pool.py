"""Takes a host's devices through locks that all runs share. A job that needs a fraction of one takes a slot on it."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import os
from typing import Iterable, Iterator

from rigrun.node.files import touch
from rigrun.node.job import Job
from rigrun.node.locks import acquire_lock, holder_of, sign


def _name(job: Job, device: str) -> str:
    return f"{job.devices.kind or 'device'}-{device}{job.devices.scope}"


@contextlib.contextmanager
def free_devices(job: Job) -> Iterator[dict[str, int]]:
    """Locks those with room for the job, the fullest first. What is still in the result afterwards is released."""
    is_sharing, locks = job.devices.share < 1, {}
    loads = {device: load_of(job, device) if is_sharing else 0 for device in job.devices.pool}
    kind = fcntl.LOCK_SH if is_sharing else fcntl.LOCK_EX
    for device in sorted(loads, key=loads.__getitem__, reverse=True):
        if _fits(job, loads[device]) and (lock := acquire_lock(job, _name(job, device), kind)):
            locks[device] = lock
    try:
        yield locks
    finally:
        for lock in locks.values():
            os.close(lock)


def keep(job: Job, locks: dict[str, int], devices: list[str]) -> bool:
    """Until the job's last process has ended. False if another run's job has just taken the room."""
    if job.devices.share < 1 and not _take_slot(job, devices[0]):
        return False
    for device in devices:
        del locks[device]
        sign(job, _name(job, device))
    return True


def _fits(job: Job, load: float) -> bool:
    return round(load + job.devices.share, 6) <= 1


def _slots(job: Job, device: str) -> Iterator[str]:
    return (f"{_name(job, device)}-slot-{number}" for number in itertools.count())


def load_of(job: Job, device: str) -> float:
    """The part of it that jobs share."""
    slots = itertools.takewhile(lambda slot: os.path.isdir(f"{job.locks}/{slot}"), _slots(job, device))
    return sum(_share_in(holder_of(job, slot)) for slot in slots)


def _share_in(signature: str | None) -> float:
    return float(signature) if signature and signature.replace(".", "", 1).isdigit() else 0


def _take_slot(job: Job, device: str) -> bool:
    counting = acquire_lock(job, f"{_name(job, device)}-slots")
    if not counting:
        return False
    try:
        if has_room := _fits(job, load_of(job, device)):
            sign(job, next(slot for slot in _slots(job, device) if acquire_lock(job, slot)), str(job.devices.share))
        return has_room
    finally:
        os.close(counting)


def note_use(job: Job, devices: Iterable[str]) -> None:
    """An older snapshot does not show what the job has left on them."""
    for device in devices:
        touch(f"{job.locks}/{_name(job, device)}")


def last_use(job: Job, device: str) -> float:
    return os.stat(f"{job.locks}/{_name(job, device)}").st_mtime + 0.01  # a file's clock is coarse


def was_shared(job: Job, device: str, since: float) -> bool:
    """Whether another job is on it too, or has come or gone meanwhile."""
    return round(load_of(job, device) - job.devices.share, 6) > 0 or last_use(job, device) > since + 0.02


def describe_holders(job: Job) -> str:
    held: dict[str, list[str]] = {}
    for device in job.devices.pool:
        if holder := holder_of(job, _name(job, device)):
            held.setdefault(holder, []).append(device)
    named = (f"device{'s' * (len(some) > 1)} {','.join(some)}, held by {holder}" for holder, some in held.items())
    return "; ".join(named) or "devices, behind a job that asked earlier"
