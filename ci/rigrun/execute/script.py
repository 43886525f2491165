"""Writes a job's script: its values, the fragments that it needs, and no more."""

import math
import os
import sys
from typing import Any

from rigrun.execute.command import after_setup, main_command, read_only_paths, variables
from rigrun.execute.counters import add_coverage
from rigrun.execute.launch import Launch
from rigrun.hosts.environment import VISIBLE_DEVICES, as_glob
from rigrun.hosts.shell import compose, fragment
from rigrun.plan.job import Job, digest


class _Script:
    """`job.sh` runs the `before` steps, then the command, then the `after` steps."""

    def __init__(self, **values: Any) -> None:
        self.values: dict[str, Any] = values | {"before": [], "after": []}
        self.fragments = ["execute/processes.sh", "execute/supervise.sh", "execute/job.sh"]

    def before(self, step: str, *fragments: str, **values: Any) -> None:
        self.values["before"].append(step)
        self._include(fragments, values)

    def after(self, step: str, *fragments: str, **values: Any) -> None:
        self.values["after"].append(step)
        self._include(fragments, values)

    def _include(self, fragments: tuple[str, ...], values: dict[str, Any]) -> None:
        self.values |= values
        self.fragments += [name if "/" in name else f"execute/{name}.sh" for name in fragments]
        if "locks" in fragments:
            self.values["locks"] = os.environ.get("RIGRUN_LOCKS") or "/tmp/rigrun-locks"

    def text(self) -> str:
        return f'#!/bin/bash\n{compose(*dict.fromkeys(self.fragments), **self.values)}main "$@"\n'


def render(launch: Launch) -> str:
    job, source = launch.job, launch.inputs.source
    script = _Script(
        tag=launch.attempt.tag,
        stop_file=f"{launch.site.run.folder}/stop",
        work=launch.work,
        entry=launch.work if job.spec.cache else None,
        origin=f"{launch.needs[job.parent].work}/tree" if job.parent else source and source.path,
        inherited=as_glob((*launch.inherited, *launch.slurm_devices)),
        environment=[f"{name}={value}" for name, value in variables(launch).items()],
        run=main_command(launch),
        timeout=math.ceil(job.timeout * 100),
        silence=math.ceil((job.spec.silence or 0) * 100),
    )
    _prepare(script, launch)
    _take_devices(script, launch)
    if job.spec.image:
        _contain(script, launch)
    add_coverage(launch, script.before, script.after)
    _finish(script, launch)
    return script.text()


def _prepare(script: _Script, launch: Launch) -> None:
    job, spec = launch.job, launch.job.spec
    if spec.secrets:
        file = f"{launch.site.run.folder}/secrets/{launch.attempt.tag}"
        script.before("read_secrets", "secrets", secrets=spec.secrets, secrets_file=file)
    if spec.cache:
        script.before("claim_entry", "locks", "cache")
    script.before("make_tree")
    if job.venv:
        venv = launch.needs[job.venv]
        script.before("make_layer", "layer", venv=venv.work, callers_venvs=_callers_venvs(venv.job))
    if job.builds:
        script.before("write_requirements", "requirements", requirements=job.builds.requirements)
    if spec.ports:
        script.before("take_ports", "locks", ports=spec.ports)


def _callers_venvs(venv_job: Job) -> list[str]:
    """Their programs must not stand in for ones that the job's venv lacks. A vendor's venv is meant to show through."""
    if venv_job.builds and venv_job.builds.vendor:
        return []
    own = sys.prefix if sys.prefix != sys.base_prefix else None
    return sorted(set(filter(None, [own, os.environ.get("VIRTUAL_ENV")])))


def _take_devices(script: _Script, launch: Launch) -> None:
    spec, site = launch.job.spec, launch.site
    variable = VISIBLE_DEVICES.get(site.kind or "")
    if launch.slurm_devices:
        script.before("note_devices", "slurm_devices", device_variable=variable or VISIBLE_DEVICES["cuda"])
    elif held := len(site.devices) if spec.exclusive else spec.devices if site.devices else 0:
        script.before(
            "take_devices",
            "locks",
            devices=spec.devices,
            devices_held=held,
            device_pool=site.devices,
            device_kind=site.kind,
            device_variable=variable,
            device_queue=f"queue-{digest([site.kind, site.devices])}",
        )
    if spec.devices and site.checked:
        setup = site.host.cluster.setup  # may be what puts the vendor's tool on PATH
        script.before("check_devices", "hosts/accelerators.sh", "device_check", device_kind=site.kind, site_setup=setup)


def _contain(script: _Script, launch: Launch) -> None:
    cluster, spec = launch.site.host.cluster, launch.job.spec
    containers = cluster.containers
    assert containers, "the checks refuse an image where there is no engine"
    script.before(
        "wake_engine",
        "container_devices",
        "container",
        image=spec.image,
        workdir=spec.workdir,
        engine=containers.command,
        run_options=containers.run_options,
        mounts=containers.mounts,
        read_only=sorted(set(read_only_paths(launch).values())),
        writable=sorted({path for name in spec.paths if not containers.mounted_from(path := launch.job.env[name])}),
        passed_on=as_glob((*cluster.pass_env, "SLURM_*")),
        container_devices=spec.devices,
        offered_kind=launch.site.kind if launch.site.checked else None,
        in_container=fragment("execute/in_container.sh"),
    )
    script.after("remove_container")


def _finish(script: _Script, launch: Launch) -> None:
    spec = launch.job.spec
    if spec.cleanup:
        script.after("clean_up", "cleanup", cleanup=after_setup(launch, spec.cleanup))
    if spec.cleanup and spec.image:
        script.after("remove_container")
    if spec.login and launch.site.host.cluster.slurm:
        script.after("cancel_submitted", "slurm_jobs")
    if spec.secrets:
        script.after("mask_files")
    if spec.cache or not launch.keep:
        script.after("seal_entry" if spec.cache else "discard_tree")
