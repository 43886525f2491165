"""Settles what a cluster offers a run."""

import os
from collections.abc import Collection, Sequence

from rigrun.errors import UserError
from rigrun.execute.lifecycle import RunOnHost
from rigrun.execute.site import Site
from rigrun.hosts.host import Host
from rigrun.load.cluster import LOCAL
from rigrun.load.suite import Suite
from rigrun.node import toolkit
from rigrun.node.accelerators import ACCELERATORS
from rigrun.node.accelerators.base import Device, numbered
from rigrun.node.probe import Facts


def make_site(host: Host, facts: Facts, suites: Collection[Suite], run_id: str) -> Site:
    cluster = host.cluster
    kind = _device_kind(host, suites) or next(iter(facts.devices), None)
    detects = host.name == LOCAL and cluster.devices is None and not cluster.batch
    only_rehearses = bool(suites) and all(suite.rehearsal and not suite.spec.accelerator for suite in suites)
    present = facts.devices.get(kind or "", ())
    count = 0 if cluster.batch else len(present) if cluster.devices is None else cluster.devices
    devices = ACCELERATORS[kind].visible(facts.visible, present, count) if kind else numbered([""] * count)
    detected = _label(devices) or _label(present) or ("cpu" if detects else host.name)
    excluded = () if cluster.batch else _excluded_devices(host, facts)
    return Site(
        run=RunOnHost(host, facts.root, run_id),
        facts=facts,
        hardware=cluster.hardware or detected,
        kind=kind,
        devices=tuple(device.id for device in devices if {device.id, *device.aliases}.isdisjoint(excluded)),
        checked=kind is not None and (bool(cluster.accelerator or cluster.inside) or detects) and not only_rehearses,
        toolkit=_toolkit(facts, kind, suites),
    )


def _excluded_devices(host: Host, facts: Facts) -> list[str]:
    """Of a cluster that is one host."""
    names = {host.name, facts.hostname, facts.hostname.partition(".")[0], (host.cluster.host or "").rpartition("@")[2]}
    entries = [entry.partition(":") for entry in host.cluster.exclude]
    for name, colon, device in entries:
        if not device or name.lower() not in map(str.lower, names):
            raise UserError(
                f"cluster '{host.name}' excludes '{name}{colon}{device}', but its only host is {facts.hostname}."
                f' Name a device of that, as in "{facts.hostname}:0".'
            )
    return [device for *_, device in entries]


def _label(devices: Sequence[Device]) -> str:
    return "+".join(sorted({device.label for device in devices} - {""}))


def secret_values(suite: Suite) -> set[str]:
    names = {name for job in suite.spec.jobs.values() for name in job.secrets}
    return {value for name in names if (value := os.environ.get(name))}


def _toolkit(facts: Facts, kind: str | None, suites: Collection[Suite]) -> dict[str, str]:
    """These are recorded, so none may hold a secret, under whatever name."""
    if not any(suite.spec.accelerator for suite in suites):
        return {}
    secrets = {secret for suite in suites for secret in secret_values(suite)}
    found = toolkit.variables(facts.toolkit, [kind] if kind else ACCELERATORS)
    return {name: value for name, value in found.items() if not any(secret in value for secret in secrets)}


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
