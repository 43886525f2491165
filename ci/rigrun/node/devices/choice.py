"""Finds a job devices that are free and well, and waits for them if there are too few."""

from __future__ import annotations

import hashlib
import json
import os
import time
from typing import Iterable, Mapping, NamedTuple, Sequence

from rigrun.node.accelerators.state import State
from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.devices import pool, set_aside
from rigrun.node.devices.sampler import PATIENCE, Sampler, Snapshot
from rigrun.node.devices.strangers import belongs_to_no_job
from rigrun.node.files import read_text, remove, replace_text
from rigrun.node.job import Job
from rigrun.node.locks import acquire_lock
from rigrun.node.reasons import Reason
from rigrun.node.status import HOSTNAME, SHORT_OF_DEVICES

_FAULT_SECONDS = 30.0  # for a reset
_ALLOCATED_SECONDS = 15.0  # for the last job's memory; an allocation is too dear to wait in for longer
_FORGOTTEN_AFTER = 60.0
_SECONDS_AFTER_HANG = 2.0  # for a tool that did not answer last time


class Trouble(NamedTuple):
    reason: Reason
    text: str


def look(attempt: Attempt, sampler: Sampler | None, since: float) -> Snapshot:
    """A snapshot from after that time. It has no states if the tool does not answer."""
    began = time.monotonic()
    while sampler and not attempt.is_cancelled and time.monotonic() - began < PATIENCE + 2:
        snapshot = sampler.latest(since)
        if snapshot.answers(since) or (snapshot.hang and time.monotonic() - began > _SECONDS_AFTER_HANG):
            return snapshot
        attempt.pause(0.02)
    return Snapshot()


def _troubles(attempt: Attempt, snapshot: Snapshot, devices: Iterable[str]) -> dict[str, Trouble]:
    job, found = attempt.job, {}
    listed = {name for device in snapshot.devices for name in (device.id, *device.aliases)}
    for device in devices:
        state = snapshot.states.get(device)
        if state and state.fault:
            found[device] = Trouble(Reason.DEVICE_FAULT, f"device {device}: {state.fault}")
            attempt.evidence = attempt.evidence._replace(faults={**attempt.evidence.faults, device: state.fault})
        elif state and (occupant := _occupant(job, device, state)):
            found[device] = Trouble(Reason.DEVICE_BUSY, f"device {device}, in use by {occupant}")
        elif (
            not state
            and listed
            and device not in listed
            and device.isdigit()
            and job.devices.are_real
            and job.devices.pool
        ):
            # The last number goes, whichever device did, so none is named as bad.
            found[device] = Trouble(
                Reason.DEVICE_FAULT, f"device {device}: the host now lists only {len(snapshot.devices)}"
            )
    return found


def _occupant(job: Job, device: str, state: State) -> str:
    if job.devices.share < 1 and pool.load_of(job, device):
        return ", ".join(it.describe() for it in state.clients or () if it.is_work and belongs_to_no_job(it.pid))
    return state.occupant()


def _describe(troubles: Mapping[str, Trouble]) -> str:
    return "; ".join(trouble.text for trouble in troubles.values())


def among_allocated(attempt: Attempt, sampler: Sampler | None) -> list[str]:
    """All of them, if all are well. If too few are, the runner asks for another node, or for a spare device."""
    job, began, evidence = attempt.job, time.time(), attempt.evidence
    numbers = {device: evidence.numbers.get(device, device) for device in attempt.devices}
    names = {device: f"{evidence.node}:{number}" for device, number in numbers.items()}
    excluded = {
        device: Trouble(Reason.DEVICE_BUSY, f"device {numbers[device]} of {evidence.node} is excluded")
        for device, name in names.items()
        if name in job.devices.excluded
    }
    needed = min(job.devices.needed, len(attempt.devices))
    while True:
        others = [device for device in attempt.devices if device not in excluded]
        troubles = {**excluded, **_troubles(attempt, look(attempt, sampler, time.time() - 1), others)}
        well = [device for device in attempt.devices if device not in troubles]
        if len(well) >= needed:
            preferred = sorted(well, key=lambda device: names.get(device) in job.devices.avoid)
            return preferred[:needed] if troubles or job.devices.has_spares else well
        if excluded or attempt.evidence.faults or time.time() - began >= min(_ALLOCATED_SECONDS, job.devices.timeout):
            raise EndedEarly(
                Reason.DEVICE_FAULT if attempt.evidence.faults else Reason.DEVICE_BUSY, _describe(troubles)
            )
        for _ in range(5):
            attempt.wait_for(_describe(troubles))


def choose(attempt: Attempt, sampler: Sampler | None) -> list[str]:
    """Only the job at the head of the queue may take devices, so small jobs cannot starve a large one."""
    job, head, began = attempt.job, None, time.time()
    identity = json.dumps([job.devices.kind, job.devices.pool], separators=(",", ":"))
    queue = f"queue-{hashlib.sha256(identity.encode()).hexdigest()[:20]}{job.devices.scope}"
    while True:
        head = head or acquire_lock(job, queue)
        found = _try(attempt, sampler, min(1 + (time.time() - began) / 10, 10)) if head else _Found()
        is_short = found.troubles and len(job.devices.pool) - len(found.troubles) < job.devices.needed
        if head and (found.chosen is not None or found.is_choosy or is_short):
            os.close(head)
            head = None
        if found.troubles is not None:
            _give_up_in_time(job, found.troubles, f"{job.run.folder}/{queue}-{HOSTNAME}-{job.devices.needed}")
        if found.chosen is not None:
            return found.chosen
        attempt.wait_for(SHORT_OF_DEVICES + _describe(found.troubles or {}) if is_short else pool.describe_holders(job))


class _Found(NamedTuple):
    chosen: list[str] | None = None
    troubles: Mapping[str, Trouble] | None = None  # None if too few were free to look at
    is_choosy: bool = False  # it waits for other devices than the free ones, and must not hold up the queue


def _try(attempt: Attempt, sampler: Sampler | None, age: float) -> _Found:
    job, needed = attempt.job, attempt.job.devices.needed
    with pool.free_devices(job) as free:
        if len(free) < job.devices.locked:
            return _Found()
        since = min(max(time.time() - age, *(pool.last_use(job, device) for device in free)), time.time())
        troubles = _troubles(attempt, look(attempt, sampler, since), free)
        well, unwanted = [device for device in free if device not in troubles], _unwanted(job, troubles)
        chosen = [device for device in well if device not in unwanted][:needed]
        if len(chosen) == needed and pool.keep(job, free, list(free) if job.devices.locked > needed else chosen):
            return _Found(chosen, troubles)
        return _Found(None, troubles, is_choosy=len(well) >= needed)


def _unwanted(job: Job, troubles: Mapping[str, Trouble]) -> Sequence[str]:
    """As many of those that it should avoid as leave it enough."""
    unwanted = [*set_aside.read(job.run), *job.devices.avoid]
    while unwanted and len(set(job.devices.pool) - {*unwanted, *troubles}) < job.devices.needed:
        unwanted.pop()
    return unwanted


def _give_up_in_time(job: Job, troubles: Mapping[str, Trouble], clock: str) -> None:
    """A run's jobs share the clock, so that they do not each wait the whole time in turn."""
    spare = len(job.devices.pool) - job.devices.needed
    if len(troubles) <= spare:
        remove(clock)
        return
    now = time.time()
    first, last = map(float, read_text(clock).split() or (now, now))
    first = now if now - last > _FORGOTTEN_AFTER else first
    replace_text(clock, f"{first} {now}")
    is_broken = sum(trouble.reason is Reason.DEVICE_FAULT for trouble in troubles.values()) > spare
    if now - first >= (min(_FAULT_SECONDS, job.devices.timeout) if is_broken else job.devices.timeout):
        raise EndedEarly(Reason.DEVICE_FAULT if is_broken else Reason.DEVICE_BUSY, _describe(troubles))
