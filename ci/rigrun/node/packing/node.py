"""The part of a node that an allocation holds, and how a job is given its share of that."""

from __future__ import annotations

import contextlib
import glob
import time

from rigrun.node.accelerators import ACCELERATORS, NO_DEVICES
from rigrun.node.environment import ORIGINAL, inherit
from rigrun.node.errors import NodeError
from rigrun.node.files import remove
from rigrun.node.job import Job
from rigrun.node.packing.sizing import Offer, pack_of
from rigrun.node.schedulers import BATCH_SCHEDULERS
from rigrun.node.shell import site_environment, with_variables

_LONGEST_WAIT = 15.0  # for devices that are busy or faulty; an allocation is too dear to wait in for longer


class Node:
    def __init__(self, worker: Job, asked: Offer) -> None:
        assert worker.allocation
        self._worker, self._batch = worker, BATCH_SCHEDULERS[worker.run.scheduler]
        grant = self._batch.grant(worker.allocation, ORIGINAL)
        name, numbers = self._batch.whereabouts(ORIGINAL)
        self._scope = f"-{name}-{grant.id}"
        offered = {kind: listed for kind, vendor in ACCELERATORS.items() if (listed := vendor.allocated(ORIGINAL))}
        present = [kind for kind in offered or ACCELERATORS if ACCELERATORS[kind].is_present(ORIGINAL)]
        self._kind = worker.devices.kind or next(iter([*present, *offered]), None)
        devices = offered.get(self._kind or "", [])
        # The tool may count the whole node's, and then it is not known which of those are ours.
        self._is_watched = bool(worker.devices.kind or present)
        if devices and numbers and numbers != devices:
            self._is_watched = self._is_watched and len(self._detect()) <= len(devices)
        elif not devices and (grant.size.devices or grant.is_whole):
            found = self._detect()[: pack_of(worker).devices_per_node]
            devices = found if grant.is_whole or len(found) == grant.size.devices else []
        self._numbers = dict(zip(devices, numbers))
        names = {device: f"{name}:{self._numbers.get(device, device)}" for device in devices}
        self._pool = {device: it for device, it in names.items() if it not in worker.devices.excluded}
        count = len(self._pool) if devices else grant.size.devices
        cpus = max(grant.size.cpus, count if pack_of(worker).inside else 0)  # salloc gives one, for any number of GPUs
        self.offer = asked._replace(
            size=grant.size._replace(devices=count, cpus=cpus),
            seconds=grant.seconds,
            ends=time.time() + grant.seconds,
            node=name,
            devices=list(self._pool.values()),
        )

    def _detect(self) -> list[str]:
        with contextlib.suppress(NodeError):  # each job says what is wrong
            env = site_environment(with_variables(self._worker.site_setup, self._worker.env))
            return [device.id for device in ACCELERATORS[self._kind].detect(env)] if self._kind else []
        return []

    def variables_for(self, job: Job) -> dict[str, str]:
        """Those that it inherits."""
        assert job.allocation
        return self._batch.narrow(job.allocation, inherit(job.inherited, job.withheld))

    def adapt(self, job: Job) -> Job:
        """It takes its devices from a pool, as on any host."""
        devices = job.devices._replace(scope=self._scope, numbers=self._numbers)
        job = job._replace(turns=job.turns and job.turns._replace(baseline=self.adapt(job.turns.baseline)))
        if not devices.needed:
            job = job._replace(devices=devices._replace(are_allocated=False), env={**job.env, **NO_DEVICES})
            return job._replace(env={**job.env, **(self._batch.clean_steps(job, job.env, None) if self._pool else {})})
        if self._pool:
            devices = devices._replace(
                kind=self._kind,
                pool=list(self._pool),
                locked=devices.needed,
                are_allocated=False,
                are_watched=devices.are_watched and self._is_watched,
                avoid=[device for name in devices.avoid for device, it in self._pool.items() if it == name],
                timeout=min(devices.timeout, _LONGEST_WAIT),
            )
        return job._replace(devices=devices)

    def leave(self) -> None:
        """In the user's allocation, another run may be using the same locks."""
        locks = f"{glob.escape(self._worker.locks)}/*{glob.escape(self._scope)}"
        for lock in [] if pack_of(self._worker).inside else [*glob.glob(locks), *glob.glob(f"{locks}-slot*")]:
            with contextlib.suppress(OSError):
                remove(lock)
