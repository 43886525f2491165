"""A job's devices: those that its scheduler chose, or else free ones of this host."""

from __future__ import annotations

import functools
import time

from rigrun.node.accelerators import ACCELERATORS, ALL_DEVICE_VARIABLES
from rigrun.node.accelerators.base import Accelerator
from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.devices import choice, health, pool
from rigrun.node.devices.monitor import Monitor
from rigrun.node.devices.sampler import Sampler, Snapshot
from rigrun.node.environment import ORIGINAL
from rigrun.node.reasons import Reason
from rigrun.node.schedulers import BATCH_SCHEDULERS
from rigrun.node.status import HOSTNAME

_SECONDS_FOR_SILENT_TOOL = 10.0


def note_node(attempt: Attempt) -> None:
    if attempt.job.allocation:
        node, _ = BATCH_SCHEDULERS[attempt.job.run.scheduler].whereabouts(ORIGINAL)
        attempt.evidence = attempt.evidence._replace(node=node, numbers=attempt.job.devices.numbers)


def take(attempt: Attempt) -> None:
    """And watches them from now on."""
    before = set(attempt.env.items())
    sampler = _take_allocated(attempt) if attempt.job.devices.are_allocated else _take_free(attempt)
    attempt.lend_devices = functools.partial(_lend, attempt, sampler, dict(attempt.env.items() - before))
    _watch(attempt, sampler)


def _lend(attempt: Attempt, sampler: Sampler | None, variables: dict[str, str], turn: Attempt) -> None:
    turn.devices, turn.evidence = attempt.devices, turn.evidence._replace(numbers=attempt.evidence.numbers)
    turn.env.update(variables)
    _watch(turn, sampler)


def _watch(attempt: Attempt, sampler: Sampler | None) -> None:
    monitor = Monitor(attempt, sampler) if sampler and attempt.devices and not attempt.job.has_ranks else None
    if monitor:
        attempt.describe_devices = monitor.describe
    attempt.leave_devices = functools.partial(_leave, attempt, monitor, time.time())


def leave(attempt: Attempt) -> None:
    attempt.leave_devices()


def _take_free(attempt: Attempt) -> Sampler | None:
    devices = attempt.job.devices
    sampler = _start_sampler(attempt, devices.kind)
    if devices.locked:
        attempt.devices = choice.choose(attempt, sampler)
        if devices.kind:
            _show_only(attempt, ACCELERATORS[devices.kind], sampler)
    return sampler


def _take_allocated(attempt: Attempt) -> Sampler | None:
    """A scheduler sets every vendor's variable to one list. A driver that applies two would be left with none."""
    kind, inherited, scheduler = (
        attempt.job.devices.kind,
        attempt.inherited,
        BATCH_SCHEDULERS[attempt.job.run.scheduler],
    )
    offered = {name: listed for name, vendor in ACCELERATORS.items() if (listed := vendor.allocated(inherited))}
    kind = kind or next((name for name in offered if ACCELERATORS[name].is_present(inherited)), None)
    attempt.devices = offered.get(kind, []) if kind else next(iter(offered.values()), [])
    _, on_node = scheduler.whereabouts(ORIGINAL)
    attempt.evidence = attempt.evidence._replace(numbers=dict(zip(attempt.devices, on_node)))
    if sampler := _start_sampler(attempt, kind):
        is_renumbered = on_node and on_node != attempt.devices
        if is_renumbered and len(sampler.latest().devices) > len(attempt.devices):  # the tool counts the whole node's
            sampler = None
        else:
            health.leave(attempt, sampler.latest())
    if attempt.devices:
        attempt.devices = choice.among_allocated(attempt, sampler)
    if kind and attempt.devices:
        _show_only(attempt, ACCELERATORS[kind], sampler)
    return sampler


def _show_only(attempt: Attempt, vendor: Accelerator, sampler: Sampler | None) -> None:
    others = ALL_DEVICE_VARIABLES
    attempt.inherited = {name: value for name, value in attempt.inherited.items() if name not in others}
    snapshot = sampler.latest() if sampler else Snapshot()
    attempt.env.update(vendor.variables_for(attempt.devices, snapshot.devices, snapshot.states))
    if attempt.job.allocation:
        scheduler = BATCH_SCHEDULERS[attempt.job.run.scheduler]
        attempt.env.update(scheduler.clean_steps(attempt.job, {**attempt.inherited, **attempt.env}, vendor))


def _start_sampler(attempt: Attempt, kind: str | None) -> Sampler | None:
    devices = attempt.job.devices
    if not (kind and devices.needed and devices.are_watched):
        return None
    sampler = Sampler(attempt.job, kind, attempt.evidence.node or HOSTNAME)
    snapshot, deadline = choice.look(attempt, sampler, time.time()), time.time() + _SECONDS_FOR_SILENT_TOOL
    while snapshot.absence and devices.are_real and devices.pool and time.time() < deadline:  # it did answer the run
        for _ in range(10):
            attempt.wait_for(f"the {kind} driver")
        snapshot = choice.look(attempt, sampler, time.time())
    if snapshot.absence and devices.are_real:
        attempt.say(f"{HOSTNAME} has no {kind} device that answers: {snapshot.absence}")
        raise EndedEarly(Reason.NO_DEVICE)
    if snapshot.absence:
        return None
    attempt.evidence = attempt.evidence._replace(unsampled=snapshot.hang)
    return sampler


def _leave(attempt: Attempt, monitor: Monitor | None, taken: float) -> None:
    """Whatever a job made of a device that broke under it says nothing about the code."""
    job = attempt.job
    if not job.devices.are_allocated:
        had_company = job.devices.share < 1 and any(pool.was_shared(job, it, taken) for it in attempt.devices)
        attempt.evidence = attempt.evidence._replace(had_company=had_company)
        pool.note_use(job, attempt.devices)
    if not monitor:
        return
    monitor.finish()
    snapshot = choice.look(attempt, monitor.sampler, time.time())
    faults = {it: state.fault for it, state in monitor.states_in(snapshot).items() if state.fault} or monitor.faults
    attempt.evidence = attempt.evidence._replace(faults={**attempt.evidence.faults, **faults})
    # A tool that has stopped answering may explain a failure, but says nothing against a pass.
    silence = "" if attempt.outcome.has_passed else snapshot.absence
    note = "; ".join(f"device {device}: {fault}" for device, fault in faults.items()) or silence
    if note and attempt.outcome.state != Reason.CANCELLED:
        attempt.outcome = attempt.outcome._replace(state=Reason.DEVICE_FAULT, note=note)
