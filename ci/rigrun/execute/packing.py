"""Tells the node which jobs may share an allocation, and how much work there is for one."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from rigrun.execute.site import Site
from rigrun.hosts.environment import ENGINE_SETTINGS, INSTALLER_SETTINGS
from rigrun.node.accelerators import ACCELERATORS
from rigrun.node.allocation import Backlog, Pack, Size, combine, total
from rigrun.node.devices.health import WANTED
from rigrun.plan.job import Job, devices_held, digest

_MEMORY = re.compile(r"([1-9]\d*)([KMGT]?)B?", re.IGNORECASE)
_MEBIBYTES = {"K": 1 / 1024, "": 1, "M": 1, "G": 1024, "T": 1024**2}
_INHERITED = (
    *(*INSTALLER_SETTINGS, *ENGINE_SETTINGS),
    *(name for vendor in ACCELERATORS.values() for name in (vendor.variable, *vendor.allocation_variables)),
)


class Packing:
    """`jobs` are in an order where each follows its needs. `limit` is on how many run at once."""

    def __init__(self, jobs: Sequence[Job], sites: Mapping[str, Site], limit: int | None) -> None:
        self._jobs, self._sites, self._limit = jobs, sites, limit
        self._needs = {job.id: need for job in jobs if (need := _kind_and_need(job, sites[job.cluster]))}
        self._backlogs: dict[str, Backlog] = {}
        self._counted = 0  # how many jobs were left when those were worked out

    def pack_for(self, job: Job, share: float, finished: Mapping[str, object]) -> Pack | None:
        cluster = self._sites[job.cluster].host.cluster
        if job.id not in self._needs or not (cluster.batch and cluster.batch.pack):
            return None
        kind, need = self._needs[job.id]
        left = len(self._jobs) - len(finished)
        if kind not in self._backlogs or left < 0.9 * self._counted:  # not for each job, as there may be thousands
            self._backlogs, self._counted = self._sum_up(finished), left
        need = need._replace(devices=job.spec.whole_devices * share)
        return Pack(cluster.batch.pack, kind, need, self._backlogs[kind], _INHERITED, cluster.devices, cluster.inside)

    def _sum_up(self, finished: Container[str]) -> dict[str, Backlog]:
        """Jobs that are equally deep in the graph are taken to run together."""
        depths: dict[str, int] = {}
        levels: dict[str, dict[int, list[Job]]] = defaultdict(lambda: defaultdict(list))
        for job in (job for job in self._jobs if job.id not in finished):
            depths[job.id] = 1 + max((depths.get(need, 0) for need in job.needs), default=0)
            if job.id in self._needs:
                levels[self._needs[job.id][0]][depths[job.id]].append(job)
        return {kind: self._backlog(list(by_depth.values())) for kind, by_depth in levels.items()}

    def _backlog(self, levels: list[list[Job]]) -> Backlog:
        jobs = [job for level in levels for job in level]
        limit = min(filter(None, [self._limit, self._sites[jobs[0].cluster].host.cluster.jobs]), default=None)
        needs = [sorted((self._needs[job.id][1] for job in level), reverse=True) for level in levels]

        def peak(*, with_devices: bool) -> Size:
            chosen = ([need for need in level if bool(need.devices) == with_devices] for level in needs)
            return combine(max, Size(), *(total(level[:limit]) for level in chosen))

        turns = -(-max(map(len, levels)) // limit) if limit else 1
        return Backlog(
            with_devices=peak(with_devices=True),
            without_devices=peak(with_devices=False),
            largest=combine(max, Size(), *(need for level in needs for need in level)),
            seconds=turns * sum(max(job.total_timeout for job in level) for level in levels),
            least_seconds=max(job.total_timeout * (2 if job.spec.timeout else 1) for job in jobs),
        )


def _kind_and_need(job: Job, site: Site) -> tuple[str, Size] | None:
    """None for a job that wants a node, or that asks the scheduler for something that cannot be added up."""
    cluster, spec = site.host.cluster, job.spec
    if not (cluster.batch and cluster.batch.pack) or spec.login or (job.builds and not spec.run):
        return None
    asked = cluster.resources_for(spec)
    memory = _MEMORY.fullmatch(asked.memory or "")
    wants_node = spec.exclusive or spec.dedicated or (asked.nodes or 1) > 1
    if wants_node or asked.flags != cluster.batch.flags or (asked.memory and not memory) or WANTED in job.env:
        return None
    queue = asked.partition, asked.account, asked.qos
    if cluster.inside and queue != (cluster.batch.partition, cluster.batch.account, cluster.batch.qos):
        return None
    # A resumed run leaves a worker alone that has another version of the program, or other surroundings.
    kind = digest([queue, asked.flags, bool(memory and not cluster.inside), site.program, site.facts.toolchain])
    mebibytes = int(memory[1]) * _MEBIBYTES[memory[2].upper()] if memory else 0
    return f"{job.cluster}-{kind}", Size(devices_held(job), asked.cpus or 1, mebibytes)
