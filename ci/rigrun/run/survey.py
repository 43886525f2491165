"""Settles what a cluster offers a run."""

from collections.abc import Collection

from rigrun.errors import UserError
from rigrun.execute.lifecycle import RunOnHost
from rigrun.execute.site import Site
from rigrun.hosts.host import Host
from rigrun.hosts.probe import Facts
from rigrun.load.cluster import LOCAL
from rigrun.load.suite import Suite


def survey(host: Host, facts: Facts, suites: Collection[Suite], run_id: str) -> Site:
    cluster = host.cluster
    kind = _device_kind(host, suites) or next(iter(facts.devices), None)
    detects = host.name == LOCAL and cluster.devices is None and not cluster.slurm
    only_rehearses = bool(suites) and all(suite.rehearsal and not suite.spec.accelerator for suite in suites)
    present = len(facts.devices.get(kind or "", ()))
    count = present if cluster.devices is None else cluster.devices
    return Site(
        run=RunOnHost(host, facts.root, run_id),
        facts=facts,
        hardware=cluster.hardware or (facts.hardware(kind) if present or detects else host.name),
        kind=kind,
        devices=() if cluster.slurm else tuple(facts.visible_devices(kind, count)),
        checked=kind is not None and (bool(cluster.accelerator) or detects) and not only_rehearses,
    )


def _device_kind(host: Host, suites: Collection[Suite]) -> str | None:
    kind = host.cluster.accelerator
    for suite in suites:
        if suite.spec.accelerator == "any":
            continue
        if kind and suite.spec.accelerator not in (None, kind):
            needs = f"{suite.name} needs {suite.spec.accelerator} devices"
            raise UserError(f"{needs}, but this run has {kind} on '{host.name}'.")
        kind = kind or suite.spec.accelerator
    return kind
