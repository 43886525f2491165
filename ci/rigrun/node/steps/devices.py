"""A job's devices: those that its scheduler chose, or else free ones of this host."""

from __future__ import annotations

import hashlib
import json
import os

from rigrun.node.accelerators import ACCELERATORS
from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.errors import NodeError
from rigrun.node.job import Job
from rigrun.node.locks import acquire_lock, holder_of, sign
from rigrun.node.reasons import Reason
from rigrun.node.shell import site_environment
from rigrun.node.status import HOSTNAME


def take(attempt: Attempt) -> None:
    devices = attempt.job.devices
    if devices.are_allocated:
        kinds = [devices.kind] if devices.kind else ACCELERATORS
        listed = next(filter(None, (attempt.inherited.get(ACCELERATORS[kind].variable) for kind in kinds)), "")
        attempt.devices = listed.split(",") if listed else []
    elif devices.locked:
        attempt.devices = _lock_devices(attempt)[: devices.needed]
        if devices.kind:
            attempt.env[ACCELERATORS[devices.kind].variable] = ",".join(attempt.devices)


def _lock_devices(attempt: Attempt) -> list[str]:
    """Only the job at the head of the queue may take devices, so small jobs cannot starve a large one."""
    job, head = attempt.job, None
    pool = json.dumps([job.devices.kind, job.devices.pool], separators=(",", ":"))
    queue = f"queue-{hashlib.sha256(pool.encode()).hexdigest()[:20]}"
    while True:
        head = head or acquire_lock(job, queue)
        taken = _try_to_lock(job) if head else []
        if head and taken:
            os.close(head)
            return taken
        attempt.wait_for(_describe_holders(job))


def _try_to_lock(job: Job) -> list[str]:
    """All that the job needs, or none."""
    locks = {}
    for device in job.devices.pool:
        lock = acquire_lock(job, _lock_name(job, device))
        if lock:
            locks[device] = lock
        if len(locks) == job.devices.locked:
            for taken in locks:
                sign(job, _lock_name(job, taken))
            return list(locks)
    for lock in locks.values():
        os.close(lock)
    return []


def _lock_name(job: Job, device: str) -> str:
    return f"{job.devices.kind or 'device'}-{device}"


def _describe_holders(job: Job) -> str:
    held: dict[str, list[str]] = {}
    for device in job.devices.pool:
        holder = holder_of(job, _lock_name(job, device))
        if holder:
            held.setdefault(holder, []).append(device)
    named = (f"device{'s' * (len(some) > 1)} {','.join(some)}, held by {holder}" for holder, some in held.items())
    return "; ".join(named) or "devices, behind a job that asked earlier"


def check(attempt: Attempt) -> None:
    job = attempt.job
    if not (job.devices.needed and job.devices.are_real and job.devices.kind):
        return
    try:
        # The set-up may be what puts the vendor's tool on PATH.
        ACCELERATORS[job.devices.kind].detect(site_environment(job.site_setup))
    except NodeError as error:
        attempt.say(f"{HOSTNAME} has no {job.devices.kind} device that answers: {error}")
        raise EndedEarly(Reason.NO_DEVICE) from None
