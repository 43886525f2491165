"""Finds in seconds what would otherwise fail an hour in. Each check says what it saw, or raises what is wrong."""

from collections.abc import Callable, Sequence

from rigrun.console.text import say
from rigrun.errors import UserError
from rigrun.execute.site import Site
from rigrun.hosts.probe import find_python, missing_paths, setup_of
from rigrun.load.cluster import clusters_file
from rigrun.node import probe
from rigrun.node.accelerators import ACCELERATORS
from rigrun.node.schedulers import SCHEDULERS
from rigrun.node.wording import plural
from rigrun.plan.job import Job
from rigrun.run.checks.engine import check_engine
from rigrun.run.checks.scheduler import check_scheduler

_LEAST_FREE = 16 * 2**20


def _tools(site: Site, jobs: Sequence[Job]) -> str:
    host, cluster = site.host, site.host.cluster
    ours = [*([] if cluster.runs_in_place else ["rsync"]), *SCHEDULERS[cluster.scheduler].PROGRAMS]
    theirs = sorted({tool for job in jobs if not job.spec.image for tool in job.spec.tools})
    if (ours or theirs) and (lacking := host.remote(probe.missing_programs)(ours, theirs, setup_of(host))):
        raise UserError(f"cluster '{host.name}' has no {', '.join(lacking)} on its PATH.")
    return ", ".join([*ours, *theirs])


def _root(site: Site, jobs: Sequence[Job]) -> str:
    facts = site.facts
    if ":" in facts.root and any(job.builds for job in jobs):
        raise UserError(f"a venv under {facts.root} cannot be put on PATH. Choose a root or cache without ':'.")
    if facts.free_bytes < _LEAST_FREE:
        raise UserError(f"the disk of {facts.root} on cluster '{site.host.name}' is full. Try `invoke clean`.")
    return f"{facts.root} is writable, with {facts.free_bytes / 2**30:.1f} GiB free"


def _devices(site: Site, jobs: Sequence[Job]) -> str:
    host, facts, kind = site.host, site.facts, site.kind
    if host.cluster.batch:
        return ""
    if hang := facts.hung.get(kind or ""):
        say(f"On {facts.hostname}, {hang}.")
    present = len(facts.devices.get(kind or "", ()))
    if site.checked and kind and present < (host.cluster.devices or 1):
        if present:
            raise UserError(f"'{host.name}' should have {host.cluster.devices} {kind} devices, but has {present}.")
        if kind in facts.silent:
            silent = f"the {kind} driver on {facts.hostname} does not answer: {facts.silent[kind]}"
            raise UserError(f"{silent}. Repair it, or --rehearse.")
        raise UserError(f"{facts.hostname} has no {kind} device. {_advice_without_device(site)}")
    for job in jobs:
        if job.spec.devices > len(site.devices):
            offered = f"{len(site.devices)}{', without those that it excludes' * bool(host.cluster.exclude)}"
            needs = f"{job.id} needs {plural(job.spec.whole_devices, 'device')}, but '{host.name}' offers {offered}"
            raise UserError(f"{needs}. Name another cluster with --cluster, or give the suite a rehearsal.")
    silent = "".join(f"; the {name} driver does not answer: {why}" for name, why in facts.silent.items() if not kind)
    return f"{len(site.devices)} ({site.hardware}){silent}"


def _advice_without_device(site: Site) -> str:
    host = site.host
    if not host.cluster.accelerator:
        return "Name a cluster that has with --cluster, or --rehearse."
    tools = " or ".join(tool.command[0] for tool in ACCELERATORS[host.cluster.accelerator].tools)
    return (
        f"Cluster '{host.name}' says 'accelerator: {site.kind}', but {tools} is not on its PATH. "
        f"Load the toolkit in its 'setup', or correct its entry in {clusters_file()}."
    )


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
        "engine": check_engine,
        "root": _root,
        site.host.cluster.scheduler: check_scheduler,
        "devices": _devices,
        "paths": _paths,
        "python": _pythons,
    }
