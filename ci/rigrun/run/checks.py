"""Finds in seconds what would otherwise fail an hour in. Each check says what it saw, or raises what is wrong."""

import os
import re
import shlex
from collections.abc import Callable, Sequence

from rigrun.errors import UserError, suggest
from rigrun.execute.site import Site
from rigrun.execute.slurm import devices_of, resources_of
from rigrun.hosts.probe import Partition, missing
from rigrun.plan.job import Job

_SHORTEST_SECRET = 4
_LEAST_FREE = 16 * 2**20


def check_secrets(jobs: Sequence[Job]) -> str:
    needed_by = {name: job.id for job in jobs for name in job.spec.secrets}
    for name, job in needed_by.items():
        if not os.environ.get(name, "").strip():
            raise UserError(f"{job} needs the secret {name}, which is not set. Export it in the environment.")
        if len(os.environ[name].strip()) < _SHORTEST_SECRET:
            raise UserError(f"the secret {name} is too short to mask: it needs {_SHORTEST_SECRET} characters or more.")
    return ", ".join(needed_by)


def _tools(site: Site, jobs: Sequence[Job]) -> str:
    host, cluster = site.host, site.host.cluster
    ours = [
        *([] if cluster.runs_in_place else ["rsync", "setsid", "flock"]),
        *(["sbatch", "squeue", "scancel"] if cluster.slurm else []),
    ]
    theirs = sorted({tool for job in jobs if not job.spec.image for tool in job.spec.tools})
    # Only jobs get the cluster's set-up.
    if lacking := missing(host, tools=ours) | missing(host, tools=theirs, setup=cluster.setup):
        raise UserError(f"cluster '{host.name}' has no {', '.join(sorted(lacking))} on its PATH.")
    return ", ".join([*ours, *theirs])


def _engine(site: Site, jobs: Sequence[Job]) -> str:
    host, containers = site.host, site.host.cluster.containers
    imaged = [job for job in jobs if job.spec.image]
    if imaged and not containers:
        raise UserError(f"{imaged[0].id} has an image, but cluster '{host.name}' has no 'containers' engine.")
    if not containers or (jobs and not imaged):
        return ""
    sources = [mount.partition(":")[0] for mount in containers.mounts]
    if containers.engine == "enroot":
        paths = [site.facts.root, *sources, *(job.spec.workdir or "" for job in imaged)]
        for path in paths + [job.env.get(name, "") for job in imaged for name in job.spec.paths]:
            if re.search(r"[\s,:]", path):
                raise UserError(f"pyxis cannot mount '{path}': choose a path with no space, comma or colon.")
    if host.cluster.slurm:
        return ""  # only the compute nodes need the engine and what it mounts
    done = host.run(shlex.join(["timeout", "30", *containers.command, "ps", "--quiet"]))
    if done.status:
        raise UserError(f"{containers.engine} does not work on cluster '{host.name}': {done.complaint}")
    if lacking := missing(host, paths=sources):
        raise UserError(f"cluster '{host.name}' does not have {', '.join(sorted(lacking))}, which its 'mounts' name.")
    return containers.engine


def _root(site: Site, jobs: Sequence[Job]) -> str:
    facts = site.facts
    if ":" in facts.root and any(job.builds for job in jobs):
        raise UserError(f"a venv under {facts.root} cannot be put on PATH. Choose a root or cache without ':'.")
    if facts.free_bytes < _LEAST_FREE:
        raise UserError(f"the disk of {facts.root} on cluster '{site.host.name}' is full. Try `invoke clean`.")
    return f"{facts.root} is writable, with {facts.free_bytes / 2**30:.1f} GiB free"


def _slurm(site: Site, jobs: Sequence[Job]) -> str:
    slurm = site.host.cluster.slurm
    if not slurm:
        return ""
    if not site.facts.partitions:
        raise UserError(f"Slurm on cluster '{site.host.name}' does not answer: sinfo lists no partition.")
    usual = _partition(site, slurm.partition)
    if site.host.cluster.accelerator and not jobs:
        _check_gres(site, usual, "its 'accelerator'", 1)
    for job in (job for job in jobs if not job.spec.login):
        partition = _partition(site, resources_of(job, slurm).partition)
        if job.spec.timeout and partition.seconds and job.spec.timeout > partition.seconds:
            limit = f"the {partition.seconds // 60} minutes that partition {partition.name} allows"
            raise UserError(f"{job.id} has a timeout above {limit}. Lower it, or choose another partition.")
        _check_gres(site, partition, job.id, devices_of(job, slurm))
    limit = f"{usual.seconds // 60} minutes" if usual.seconds else "no time limit"
    return f"partition {usual.name}: {limit}, up to {usual.devices(slurm.gres)} {slurm.gres} a node"


def _partition(site: Site, name: str | None) -> Partition:
    partition = site.facts.partition(name)
    if not partition:
        wanted = f"partition '{name}'" if name else "default partition"
        raise UserError(f"cluster '{site.host.name}' has no {wanted}. {suggest(name or '', site.facts.partitions)}")
    if not partition.is_up:
        raise UserError(f"partition {partition.name} of cluster '{site.host.name}' is not up.")
    return partition


def _check_gres(site: Site, partition: Partition, who: str, count: int) -> None:
    gres = site.host.cluster.slurm.gres if site.host.cluster.slurm else ""
    if count > partition.devices(gres):
        offer = ", ".join(partition.gres) or "no GRES"
        raise UserError(f"{who} needs {gres}:{count}, but the nodes of partition {partition.name} offer {offer}.")


def _devices(site: Site, jobs: Sequence[Job]) -> str:
    host, facts, kind = site.host, site.facts, site.kind
    if host.cluster.slurm:
        return ""
    present = len(facts.devices.get(kind or "", ()))
    if site.checked and kind and present < (host.cluster.devices or 1):
        if present:
            raise UserError(f"'{host.name}' should have {host.cluster.devices} {kind} devices, but has {present}.")
        if kind in facts.silent:
            silent = f"the {kind} driver on {facts.hostname} does not answer: {facts.silent[kind]}"
            raise UserError(f"{silent}. Repair it, or --rehearse.")
        raise UserError(
            f"{facts.hostname} has no {kind} device. Name a cluster that has with --cluster, or --rehearse."
        )
    for job in jobs:
        if job.spec.devices > len(site.devices):
            raise UserError(f"{job.id} needs {job.spec.devices} devices, but '{host.name}' offers {len(site.devices)}.")
    return f"{len(site.devices)} ({site.hardware})"


def _paths(site: Site, jobs: Sequence[Job]) -> str:
    paths, containers = {}, site.host.cluster.containers
    for job in jobs:
        for variable in job.spec.paths:
            if not job.env.get(variable):
                raise UserError(f"{job.id} needs the path {variable}. Set it in the 'env' of '{site.host.name}'.")
            mounted = containers.mounted_from(job.env[variable]) if containers and job.spec.image else None
            paths[mounted or job.env[variable]] = variable
    if lacking := missing(site.host, paths=list(paths)):
        listed = ", ".join(f"{path} ({paths[path]})" for path in sorted(lacking))
        raise UserError(f"cluster '{site.host.name}' does not have {listed}.")
    return ", ".join(dict.fromkeys(paths.values()))


CHECKS: dict[str, Callable[[Site, Sequence[Job]], str]] = {
    "tools": _tools,
    "engine": _engine,
    "root": _root,
    "slurm": _slurm,
    "devices": _devices,
    "paths": _paths,
}
