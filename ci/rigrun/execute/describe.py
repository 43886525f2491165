"""Describes an attempt in the node program's terms."""

import functools
import math
import os
import sys
from pathlib import Path

from rigrun.execute.container import describe_container
from rigrun.execute.given import given_to
from rigrun.execute.keys import Inputs
from rigrun.execute.launch import Launch
from rigrun.execute.site import Site
from rigrun.execute.variables import describe_devices, given_variables, inherited_patterns
from rigrun.hosts.allocation import allocation_for
from rigrun.node import job as node
from rigrun.plan.job import MOST_PAIRS, Job, digest, path_variable


def describe(launch: Launch) -> node.Job:
    job, spec, site, cluster = launch.job, launch.job.spec, launch.site, launch.site.host.cluster
    allocation = (
        allocation_for(job, cluster)._replace(avoid=launch.avoid.nodes, spares=launch.avoid.spares, pack=launch.pack)
        if launch.attempt.is_batch
        else None
    )
    devices = describe_devices(launch, are_allocated=bool(allocation and allocation.devices))
    source, venv, service = launch.inputs.source, launch.needs.get(job.venv or ""), spec.service
    parent = launch.needs.get(job.parent or "")
    return node.Job(
        name=job.id,
        short_path=job.folder,
        tag=launch.attempt.tag,
        run=site.run.on_node,
        folder=launch.folder,
        work=site.run.work_of(job),
        program=site.program,
        pythons=[site.facts.python, "python3"],
        locks=str(Path(os.environ.get("RIGRUN_LOCKS") or "/tmp/rigrun-locks").absolute()),
        command=spec.run,
        timeout=job.timeout,
        silence=spec.silence,
        site_setup=cluster.setup or "",
        env=given_variables(launch, devices),
        inherited=inherited_patterns(launch, devices),
        withheld=launch.withheld,
        secrets=spec.secrets,
        origin=f"{parent.work}/tree" if parent else source and str(source.path),
        parent=parent.work if parent else None,
        inherits_layer=bool(parent and job.venv and parent.job.venv == job.venv),
        copies=_copies(launch.inputs),
        inputs=[node.Input(need.job.name, *sealed) for need in launch.needs.values() for sealed in need.sealed.items()],
        gathered=launch.gathered,
        has_results=spec.has_results,
        cache=_cache(job, site, launch.attempt.key + launch.attempt.variant, launch.withheld),
        ccache=_ccache(launch),
        keeps_tree=launch.keep,
        venv=venv.work if venv else None,
        hidden_venvs=_callers_venvs(venv.job) if venv else (),
        builds=_venv_build(launch),
        project=_project(launch),
        ports=(*spec.ports, "MASTER_PORT") if spec.nodes else spec.ports,
        nodes=spec.nodes or 0,
        devices=devices,
        container=describe_container(job, site),
        service=node.Service(service.run, service.ready, math.ceil(service.timeout)) if service else None,
        coverage=_coverage(launch),
        pytest=launch.pytest,
        cleanup=spec.cleanup,
        logs=spec.logs,
        turns=node.Turns(describe(launch.baseline), MOST_PAIRS, job.total_timeout) if launch.baseline else None,
        allocation=allocation,
        is_on_login=bool(spec.login and cluster.batch),
    )


def _cache(job: Job, site: Site, key: str, withheld: tuple[str, ...]) -> node.Cache | None:
    given = given_to(job, site.host.cluster, withheld)
    return node.Cache(f"{site.facts.root}/builds", key, given) if job.spec.cache else None


def _ccache(launch: Launch) -> node.Ccache | None:
    """A secret that was compiled in would stay there, out of the scrubber's sight."""
    spec, folder = launch.job.spec, f"{launch.site.facts.root}/ccache/objects"
    return node.Ccache(folder, is_read_only=launch.may_be_fork or bool(spec.secrets)) if spec.ccache else None


def _project(launch: Launch) -> node.Project | None:
    """A setup.py may choose what to build by a variable."""
    project, env = launch.job.project, launch.inputs.toolkit | launch.job.env
    return project and project._replace(key=project.key and digest([project.key, env]))


def _copies(inputs: Inputs) -> dict[str, str]:
    sources = {path_variable("SOURCE", name): str(tree.path) for name, tree in inputs.uses.items()}
    return sources | ({"SUITE_DIR": str(inputs.files.path)} if inputs.files else {})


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


def _coverage(launch: Launch) -> node.Coverage | None:
    job = launch.job
    if not job.measuring:
        return None
    settings = job.measuring.settings
    parent_work = launch.needs[job.parent].work if job.parent else None
    return node.Coverage(parent_work, job.spec.coverage, settings.setup or "", settings.gcovr)
