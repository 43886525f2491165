"""Steers attempts away from the devices and nodes that are in doubt."""

import functools
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from rigrun.execute.launch import Avoid
from rigrun.execute.site import Site
from rigrun.node.devices import set_aside
from rigrun.plan.job import Job, devices_held
from rigrun.run.hardware import Unit
from rigrun.run.state import State


class Placement:
    def __init__(self, state: State, sites: Mapping[str, Site], show: Callable[[str], None]) -> None:
        self._state = state
        self._sites = sites
        self._show = show
        self._aside: dict[str, dict[Unit, str]] = {name: {} for name in sites}
        self._senders = {name: ThreadPoolExecutor(1) for name in sites}  # in order, and holding up nothing

    def close(self) -> None:
        for sender in self._senders.values():
            sender.shutdown(wait=False, cancel_futures=True)

    def review(self, cluster: str) -> None:
        """After an attempt there has ended."""
        before, site = self._aside[cluster], self._sites[cluster]
        now = self._state.hardware.set_aside(cluster, len(site.devices))
        self._aside[cluster] = now
        for unit in (unit for unit in now if unit not in before):
            self._show(f"avoiding {unit.describe()}: {now[unit]}")
        if now.keys() != before.keys():
            publish = site.host.remote(set_aside.publish, 60)
            self._senders[cluster].submit(functools.partial(publish, site.run.on_node, _names(now, site)))

    def avoid(self, job: Job) -> Avoid:
        site, own = self._sites[job.cluster], self._state.hardware.to_avoid(job.id, job.cluster)
        units = [*self._aside[job.cluster], *own]
        if not site.host.cluster.batch:
            return Avoid([], _names(units, site), 0)
        devices = list(dict.fromkeys(f"{unit.host}:{unit.device}" for unit in units if unit.device))
        # On the same node, the scheduler would hand out the same devices again.
        spares = self._state.latest[job.id].number if job.spec.devices and any(it.device for it in own) else 0
        return Avoid(_names(units, site), devices, spares)

    def share(self, job: Job) -> float:
        """Of its one device."""
        batch = self._sites[job.cluster].host.cluster.batch
        is_shared = (not batch or batch.pack) and job.id not in self._state.crowded
        return min(devices_held(job) or 1, 1) if is_shared else 1

    def size_of_retry(self, job: Job) -> float:
        """One that waits for particular devices must not keep the free ones from other jobs."""
        has_choice = len(self._sites[job.cluster].devices) > job.spec.whole_devices
        return 0 if has_choice else job.spec.whole_devices * self.share(job)


def _names(units: Iterable[Unit], site: Site) -> list[str]:
    """A batch scheduler chooses the devices, so only their nodes can be avoided."""
    return list(dict.fromkeys(unit.host if site.host.cluster.batch else str(unit.device) for unit in units))
