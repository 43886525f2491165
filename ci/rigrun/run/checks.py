"""Finds in seconds what would otherwise fail an hour in. Each check says what it saw, or raises what is wrong."""

import os
import re
from collections.abc import Callable, Sequence

from rigrun.errors import UserError
from rigrun.execute.site import Site
from rigrun.hosts.allocation import allocation_for, usual_allocation
from rigrun.hosts.probe import find_python, missing_paths
from rigrun.node import probe
from rigrun.node.containers import docker
from rigrun.node.masking import SHORTEST_SECRET
from rigrun.node.schedulers import SCHEDULERS
from rigrun.plan.job import Job

_LEAST_FREE = 16 * 2**20


def check_secrets(jobs: Sequence[Job]) -> str:
    needed_by = {name: job.id for job in jobs for name in job.spec.secrets}
    for name, job in needed_by.items():
        if not os.environ.get(name, "").strip():
            raise UserError(f"{job} needs the secret {name}, which is not set. Export it in the environment.")
        if len(os.environ[name].strip()) < SHORTEST_SECRET:
            raise UserError(f"the secret {name} is too short to mask: it needs {SHORTEST_SECRET} characters or more.")
    return ", ".join(needed_by)


def _tools(site: Site, jobs: Sequence[Job]) -> str:
    host, cluster = site.host, site.host.cluster
    ours = [*([] if cluster.runs_in_place else ["rsync"]), *SCHEDULERS[cluster.scheduler].PROGRAMS]
    theirs = sorted({tool for job in jobs if not job.spec.image for tool in job.spec.tools})
    if (ours or theirs) and (lacking := host.remote(probe.missing_programs)(ours, theirs, cluster.setup or "")):
        raise UserError(f"cluster '{host.name}' has no {', '.join(lacking)} on its PATH.")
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
    if host.cluster.batch:
        return ""  # only the compute nodes need the engine and what it mounts
    if complaint := host.remote(docker.check)(containers.command):
        raise UserError(f"{containers.engine} does not work on cluster '{host.name}': {complaint}")
    if lacking := missing_paths(host, sources):
        raise UserError(f"cluster '{host.name}' does not have {', '.join(sorted(lacking))}, which its 'mounts' name.")
    return containers.engine


def _root(site: Site, jobs: Sequence[Job]) -> str:
    facts = site.facts
    if ":" in facts.root and any(job.builds for job in jobs):
        raise UserError(f"a venv under {facts.root} cannot be put on PATH. Choose a root or cache without ':'.")
    if facts.free_bytes < _LEAST_FREE:
        raise UserError(f"the disk of {facts.root} on cluster '{site.host.name}' is full. Try `invoke clean`.")
    return f"{facts.root} is writable, with {facts.free_bytes / 2**30:.1f} GiB free"


def _scheduler(site: Site, jobs: Sequence[Job]) -> str:
    cluster = site.host.cluster
    if not cluster.batch:
        return ""
    usual = usual_allocation(cluster)
    # One of each kind, as a matrix may make thousands.
    kinds = {allocation_for(job, cluster)._replace(name=""): job.id for job in reversed(jobs) if not job.spec.login}
    asked = {who: allocation for allocation, who in reversed(kinds.items())}
    if cluster.accelerator and not jobs:
        asked["its 'accelerator'"] = usual._replace(devices=1)
    return site.host.remote(probe.check_queue)(cluster.scheduler, usual, asked)


def _devices(site: Site, jobs: Sequence[Job]) -> str:
    host, facts, kind = site.host, site.facts, site.kind
    if host.cluster.batch:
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
    if lacking := missing_paths(site.host, list(paths)):
        listed = ", ".join(f"{path} ({paths[path]})" for path in sorted(lacking))
        raise UserError(f"cluster '{site.host.name}' does not have {listed}.")
    return ", ".join(dict.fromkeys(paths.values()))


def _pythons(site: Site, jobs: Sequence[Job]) -> str:
    """The node program's, and those of the venvs."""
    found = {find_python(site.host, job.builds.version, job.builds.vendor).path for job in jobs if job.builds}
    return ", ".join(sorted({site.facts.python, *found}))


def checks_for(site: Site) -> dict[str, Callable[[Site, Sequence[Job]], str]]:
    return {
        "tools": _tools,
        "engine": _engine,
        "root": _root,
        site.host.cluster.scheduler: _scheduler,
        "devices": _devices,
        "paths": _paths,
        "python": _pythons,
    }
