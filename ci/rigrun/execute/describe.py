"""Describes an attempt in the node program's terms."""

import functools
import math
import os
import sys
from pathlib import Path

from rigrun.execute.launch import Launch, Need
from rigrun.hosts.allocation import allocation_for
from rigrun.hosts.environment import ENGINE_SETTINGS, INHERITED, INSTALLER_SETTINGS, SCHEDULER_VARIABLES
from rigrun.node import job as node
from rigrun.node.accelerators import ACCELERATORS
from rigrun.plan.job import Job, path_variable


def describe(launch: Launch) -> node.Job:
    job, spec, site, cluster = launch.job, launch.job.spec, launch.site, launch.site.host.cluster
    allocation = allocation_for(job, cluster) if launch.attempt.is_batch else None
    devices = _devices(launch, are_allocated=bool(allocation and allocation.devices))
    source, venv, service = launch.inputs.source, launch.needs.get(job.venv or ""), spec.service
    return node.Job(
        name=job.id,
        tag=launch.attempt.tag,
        run=site.run.on_node,
        folder=launch.folder,
        work=site.work(job, launch.attempt.entry),
        program=site.program,
        pythons=[site.facts.python, "python3"],
        locks=str(Path(os.environ.get("RIGRUN_LOCKS") or "/tmp/rigrun-locks").absolute()),
        command=spec.run,
        timeout=job.timeout,
        silence=spec.silence,
        site_setup=cluster.setup or "",
        env=_variables(launch, devices),
        inherited=_inherited(launch, devices),
        withheld=launch.withheld,
        secrets=spec.secrets,
        origin=f"{launch.needs[job.parent].work}/tree" if job.parent else source and str(source.path),
        is_cached=spec.cache,
        keeps_tree=launch.keep,
        venv=venv.work if venv else None,
        hidden_venvs=_callers_venvs(venv.job) if venv else (),
        builds=_venv_build(launch),
        ports=spec.ports,
        devices=devices,
        container=_container(launch),
        service=node.Service(service.run, service.ready, math.ceil(service.timeout)) if service else None,
        coverage=_coverage(launch),
        cleanup=spec.cleanup,
        logs=spec.logs,
        allocation=allocation,
        may_submit=bool(spec.login and cluster.batch),
    )


def _devices(launch: Launch, *, are_allocated: bool) -> node.Devices:
    spec, site = launch.job.spec, launch.site
    locked = len(site.devices) if spec.exclusive else spec.devices if site.devices else 0
    return node.Devices(spec.devices, site.kind, site.devices if locked else (), locked, are_allocated, site.checked)


def _inherited(launch: Launch, devices: node.Devices) -> list[str]:
    """Patterns of the variables that it takes from whoever starts it."""
    job, vendors = launch.job, ACCELERATORS.values() if devices.are_allocated else ()
    return [
        *INHERITED,
        *(INSTALLER_SETTINGS if job.venv or job.builds else ()),
        *(ENGINE_SETTINGS if job.spec.image else ()),
        *launch.site.host.cluster.pass_env,
        *(name for vendor in vendors for name in (vendor.variable, *vendor.allocation_variables)),
    ]


def _variables(launch: Launch, devices: node.Devices) -> dict[str, str]:
    job, inputs, batch = launch.job, launch.inputs, launch.site.host.cluster.batch
    # Python would write bytecode into the shared trees that the job imports from.
    shares = inputs.files or inputs.uses or any("TREE_" in text for text in job.spec.commands)
    env = inputs.toolkit | ({"PYTHONDONTWRITEBYTECODE": "1"} if shares else {}) | job.env | _read_only_paths(launch)
    if batch and job.spec.login:  # the jobs that it submits would inherit hidden devices
        return env | {"RIGRUN_PARTITION": launch.site.facts.queue, "RIGRUN_GRES": batch.gres}
    if devices.needed or devices.are_allocated:
        return env
    return env | {vendor.variable: "" for vendor in ACCELERATORS.values()}


def _read_only_paths(launch: Launch) -> dict[str, str]:
    paths = {path_variable("SOURCE", name): str(tree.path) for name, tree in launch.inputs.uses.items()}
    if launch.inputs.files:
        paths["SUITE_DIR"] = str(launch.inputs.files.path)
    instances: dict[str, list[Need]] = {}
    for need in launch.needs.values():
        instances.setdefault(need.job.declared_name, []).append(need)
    for name, (need, *others) in instances.items():
        if not others:
            paths |= {path_variable("TREE", name): f"{need.work}/tree", path_variable("FILES", name): need.files}
    return paths


def _callers_venvs(venv_job: Job) -> list[str]:
    """Their programs must not stand in for ones that the job's venv lacks. A vendor's venv is meant to show through."""
    if venv_job.builds and venv_job.builds.vendor:
        return []
    own = sys.prefix if sys.prefix != sys.base_prefix else None
    return sorted(set(filter(None, [own, os.environ.get("VIRTUAL_ENV")])))


def _venv_build(launch: Launch) -> node.VenvBuild | None:
    venv, python, cluster = launch.job.builds, launch.inputs.python, launch.site.host.cluster
    if not (venv and python):
        return None
    import uv

    return node.VenvBuild(
        python=python.path,
        requirements=venv.requirements,
        vendor=venv.vendor,
        own_python="" if cluster.host else sys.executable,
        uv="" if cluster.host else uv.find_uv_bin(),
        uv_version="" if cluster.runs_in_place else _uv_version(),
    )


@functools.cache
def _uv_version() -> str:
    from importlib import metadata

    return metadata.version("uv")


def _container(launch: Launch) -> node.Container | None:
    job, cluster = launch.job, launch.site.host.cluster
    if not job.spec.image:
        return None
    containers = cluster.containers
    assert containers, "the checks refuse an image where there is no engine"
    return node.Container(
        image=job.spec.image,
        workdir=job.spec.workdir,
        engine=containers.command,
        run_options=containers.run_options,
        mounts=containers.mounts,
        read_only=sorted(set(_read_only_paths(launch).values())),
        writable=sorted({path for name in job.spec.paths if not containers.mounted_from(path := job.env[name])}),
        passed_on=[*cluster.pass_env, *SCHEDULER_VARIABLES],
        images=containers.images,
    )


def _coverage(launch: Launch) -> node.Coverage | None:
    job = launch.job
    if not job.measuring:
        return None
    settings = job.measuring.settings
    parent_work = launch.needs[job.parent].work if job.parent else None
    return node.Coverage(parent_work, job.spec.coverage, settings.setup or "", settings.gcovr)
