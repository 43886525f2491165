"""The shell text that a job runs, and the variables that it is given."""

import math
import sys

from rigrun.execute.launch import Launch, Need
from rigrun.hosts.environment import VISIBLE_DEVICES
from rigrun.hosts.shell import compose, fragment
from rigrun.plan.job import Venv, path_variable


def main_command(launch: Launch) -> str:
    spec, python = launch.job.spec, launch.inputs.python
    command = spec.run
    if launch.job.builds and python:
        command = _build_venv(launch, launch.job.builds, python.path)
    elif service := spec.service:
        command = compose(
            "execute/service.sh",
            service_command=service.run,
            job_command=command,
            ready_command=service.ready,
            ready_within=math.ceil(service.timeout),
        )
    return after_setup(launch, command)


def after_setup(launch: Launch, command: str) -> str:
    """The cluster's set-up is for its hosts, and means nothing inside an image."""
    setup = launch.site.host.cluster.setup
    if not setup or launch.job.spec.image:
        return command
    return compose("execute/site_setup.sh", site_setup=setup) + command


def _build_venv(launch: Launch, venv: Venv, python: str) -> str:
    import uv

    is_here = not launch.site.host.cluster.host
    return compose(
        "execute/venv.sh",
        entry=launch.work,
        python=python,
        own_python=sys.executable if is_here else None,
        uv=uv.find_uv_bin() if is_here else None,
        uv_version=None if launch.site.host.cluster.runs_in_place else _uv_version(),
        builder=fragment("execute/../../node/build_venv.py"),
        vendor=venv.vendor,
        setup=launch.job.spec.run,
    )


def _uv_version() -> str:
    from importlib import metadata

    return metadata.version("uv")


def variables(launch: Launch) -> dict[str, str]:
    # Python would write bytecode into the shared trees that the job imports from.
    shares = launch.inputs.files or launch.inputs.uses or any("TREE_" in text for text in launch.job.spec.commands)
    defaults = {"PYTHONDONTWRITEBYTECODE": "1"} if shares else {}
    return defaults | launch.job.env | read_only_paths(launch) | _device_variables(launch)


def _device_variables(launch: Launch) -> dict[str, str]:
    slurm = launch.site.host.cluster.slurm
    if slurm and launch.job.spec.login:  # the jobs that it submits would inherit hidden devices
        partition = launch.site.facts.partition(slurm.partition)
        return {"RIGRUN_PARTITION": slurm.partition or (partition.name if partition else ""), "RIGRUN_GRES": slurm.gres}
    sees_devices = launch.job.spec.devices or launch.slurm_devices
    return {} if sees_devices else dict.fromkeys(VISIBLE_DEVICES.values(), "")


def read_only_paths(launch: Launch) -> dict[str, str]:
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
