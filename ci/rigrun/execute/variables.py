"""The variables that an attempt is given, and those that it inherits."""

from rigrun.execute.launch import Launch
from rigrun.hosts.environment import ENGINE_SETTINGS, INHERITED, INSTALLER_SETTINGS
from rigrun.node import job as node
from rigrun.node.accelerators import ACCELERATORS, NO_DEVICES


def describe_devices(launch: Launch, *, are_allocated: bool) -> node.Devices:
    spec, site, cluster = launch.job.spec, launch.site, launch.site.host.cluster
    locked = len(site.devices) if spec.exclusive else spec.whole_devices if site.devices else 0
    # The first of several nodes may only direct the others.
    is_supervised = bool(spec.nodes) or (cluster.resources_for(spec).nodes or 1) == 1
    return node.Devices(
        needed=spec.whole_devices,
        kind=site.kind,
        pool=site.devices if locked else (),
        locked=locked,
        are_allocated=are_allocated,
        are_real=site.checked,
        are_watched=site.checked or not launch.job.rehearsal,
        must_be_used=spec.has_results and is_supervised and not (spec.may_idle or launch.job.rehearsal),
        share=launch.attempt.share,
        avoid=launch.avoid.devices,
        has_spares=bool(launch.avoid.spares),
        excluded=cluster.exclude if cluster.batch else (),
        timeout=cluster.device_timeout,
    )


def inherited_patterns(launch: Launch, devices: node.Devices) -> list[str]:
    """Patterns of the variables that it takes from whoever starts it."""
    job, vendors = launch.job, ACCELERATORS.values() if devices.are_allocated else ()
    return [
        *INHERITED,
        *(INSTALLER_SETTINGS if job.venv or job.builds else ()),
        *(ENGINE_SETTINGS if job.spec.image else ()),
        *launch.site.host.cluster.pass_env,
        *(name for vendor in vendors for name in (vendor.variable, *vendor.allocation_variables)),
    ]


def given_variables(launch: Launch, devices: node.Devices) -> dict[str, str]:
    job, inputs, batch = launch.job, launch.inputs, launch.site.host.cluster.batch
    env = _defaults(launch) | inputs.toolkit | job.env | launch.paths | launch.failures
    if batch and job.spec.login:  # the jobs that it submits would inherit hidden devices
        return env | {"RIGRUN_PARTITION": launch.site.facts.queue, "RIGRUN_GRES": batch.gres}
    if devices.needed or devices.are_allocated:
        return env
    return env | NO_DEVICES


def _defaults(launch: Launch) -> dict[str, str]:
    job = launch.job
    defaults = {"UV_LINK_MODE": "copy"}  # through a hard link, a job would alter uv's cache and every venv made from it
    defaults["PYTHONFAULTHANDLER"] = "1"  # so that a hang or a crash shows its stacks
    if job.spec.pytest:  # tests that are made from a set must get the same ids in each shard, restart and retry
        defaults["PYTHONHASHSEED"] = str(int(launch.site.run.on_node.tag) % 2**32)
    names_trees = any(prefix in text for text in job.spec.commands for prefix in ("TREE_", "FILES_"))
    if names_trees or launch.needs.keys() - {job.parent, job.venv}:  # a script of its own may name them
        defaults["PYTHONDONTWRITEBYTECODE"] = "1"  # or its imports would write into another job's tree
    return defaults
