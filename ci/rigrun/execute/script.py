"""Writes a job's script: its values, the fragments that it needs, and no more."""

import math
import os
import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from rigrun.execute.attempt import Attempt
from rigrun.execute.keys import Inputs
from rigrun.execute.site import Site
from rigrun.hosts.environment import INHERITED, INSTALLER_SETTINGS, VISIBLE_DEVICES, as_glob
from rigrun.hosts.shell import compose, fragment
from rigrun.plan.job import Job, Venv, digest


class Need(NamedTuple):
    """A job that has passed, and where it left its work and files."""

    job: Job
    work: str
    files: str


def inherited_by(job: Job, site: Site) -> tuple[str, ...]:
    installer = INSTALLER_SETTINGS if job.venv or job.builds else ()
    return (*INHERITED, *installer, *site.host.cluster.pass_env)


def render(job: Job, attempt: Attempt, inputs: Inputs, needs: Mapping[str, Need], site: Site, *, keep: bool) -> str:
    """`keep` says that another job needs this one's tree."""
    spec, work = job.spec, site.work(job, attempt.key)
    origin = f"{needs[job.parent].work}/tree" if job.parent else inputs.source and inputs.source.path
    script = _Script(
        tag=attempt.tag,
        stop_file=f"{site.folder}/stop",
        work=work,
        entry=work if spec.cache else None,
        origin=origin,
        inherited=as_glob(inherited_by(job, site)),
        environment=[f"{name}={value}" for name, value in _environment(job, inputs, needs).items()],
        run=_after_setup(_command(job, inputs, work), site),
        timeout=_hundredths(job.timeout),
        silence=_hundredths(spec.silence or 0),
    )
    locks = os.environ.get("RIGRUN_LOCKS") or "/tmp/rigrun-locks"
    if spec.secrets:
        script.before("read_secrets", "secrets", secrets=spec.secrets, secrets_file=secrets_file(site, attempt))
    if spec.cache:
        script.before("claim_entry", "locks", "cache", locks=locks)
    script.before("make_tree")
    if job.venv:
        venv = needs[job.venv]
        script.before("make_layer", "layer", venv=venv.work, callers_venvs=_callers_venvs(venv.job))
    if job.builds:
        script.before("write_requirements", "requirements", requirements=job.builds.requirements)
    _add_devices(script, job, site, locks)
    if spec.ports:
        script.before("take_ports", "locks", ports=spec.ports, locks=locks)
    if spec.cleanup:
        script.after("clean_up", "cleanup", cleanup=_after_setup(spec.cleanup, site))
    if spec.secrets:
        script.after("mask_files")
    if spec.cache or not keep:
        script.after("seal_entry" if spec.cache else "discard_tree")
    return script.text()


def secrets_file(site: Site, attempt: Attempt) -> str:
    return f"{site.folder}/secrets/{attempt.tag}"


class _Script:
    def __init__(self, **values: Any) -> None:
        self.values: dict[str, Any] = values | {"before": [], "after": []}
        self.fragments = ["execute/processes.sh", "execute/supervise.sh", "execute/job.sh"]

    def before(self, step: str, *fragments: str, **values: Any) -> None:
        self.values["before"].append(step)
        self.include(*fragments, **values)

    def after(self, step: str, *fragments: str, **values: Any) -> None:
        self.values["after"].append(step)
        self.include(*fragments, **values)

    def include(self, *fragments: str, **values: Any) -> None:
        self.values |= values
        self.fragments += [name if "/" in name else f"execute/{name}.sh" for name in fragments]

    def text(self) -> str:
        return f'#!/bin/bash\n{compose(*dict.fromkeys(self.fragments), **self.values)}main "$@"\n'


def _add_devices(script: _Script, job: Job, site: Site, locks: str) -> None:
    if held := len(site.devices) if job.spec.exclusive else job.spec.devices:
        script.before(
            "take_devices",
            "locks",
            locks=locks,
            devices=job.spec.devices,
            devices_held=held,
            device_pool=site.devices,
            device_kind=site.kind or "device",
            device_variable=VISIBLE_DEVICES.get(site.kind or ""),
            device_queue=f"queue-{digest([site.kind, site.devices])}",
        )
    if job.spec.devices and site.checked:
        script.before("check_devices", "hosts/accelerators.sh", "device_check", device_kind=site.kind)


def _environment(job: Job, inputs: Inputs, needs: Mapping[str, Need]) -> dict[str, str]:
    environment = dict(job.env)
    if inputs.files:
        environment["SUITE_DIR"] = str(inputs.files.path)
    for name, tree in inputs.uses.items():
        environment[_variable("SOURCE", name)] = str(tree.path)
    instances: dict[str, list[Need]] = {}
    for need in needs.values():
        instances.setdefault(need.job.declared_name, []).append(need)
    for name, (need, *others) in instances.items():
        if not others:
            environment |= {_variable("TREE", name): f"{need.work}/tree", _variable("FILES", name): need.files}
    return environment if job.spec.devices else environment | dict.fromkeys(VISIBLE_DEVICES.values(), "")


def _callers_venvs(venv_job: Job) -> list[str]:
    """Their programs must not stand in for ones that the job's venv lacks. A vendor's venv is meant to show through."""
    if venv_job.builds and venv_job.builds.vendor:
        return []
    own = sys.prefix if sys.prefix != sys.base_prefix else None
    return sorted(set(filter(None, [own, os.environ.get("VIRTUAL_ENV")])))


def _variable(prefix: str, name: str) -> str:
    return f"{prefix}_{re.sub('[^A-Z0-9]', '_', name.upper())}"


def _command(job: Job, inputs: Inputs, work: str) -> str:
    if job.builds and inputs.python:
        return _venv_command(job.builds, job.spec.run, inputs.python.path, work)
    if service := job.spec.service:
        within = math.ceil(service.timeout)
        return compose("execute/service.sh", service=service.run, run=job.spec.run, ready=service.ready, ready_within=within)
    return job.spec.run


def _venv_command(venv: Venv, setup: str, python: str, entry: str) -> str:
    import uv

    return compose(
        "execute/venv.sh",
        entry=entry,
        python=python,
        own_python=sys.executable,
        uv=uv.find_uv_bin(),
        uv_version=None,
        builder=fragment("execute/build_venv.py"),
        vendor=venv.vendor,
        setup=setup,
    )


def _after_setup(command: str, site: Site) -> str:
    if not site.host.cluster.setup:
        return command
    return compose("execute/site_setup.sh", site_setup=site.host.cluster.setup) + command


def _hundredths(seconds: float) -> int:
    return math.ceil(seconds * 100)
