"""Finds in seconds what would otherwise fail an hour in, and settles what each cluster offers the run."""

import os
from collections.abc import Iterable

from rigrun.errors import UserError
from rigrun.execute.site import Site
from rigrun.hosts.host import Host
from rigrun.hosts.probe import Facts
from rigrun.load.cluster import LOCAL
from rigrun.load.suite import Suite
from rigrun.plan.job import Job

_SHORTEST_SECRET = 4


def check_secrets(jobs: Iterable[Job]) -> None:
    needed_by = {name: job.id for job in jobs if not job.skip for name in job.spec.secrets}
    for name, job in needed_by.items():
        if not os.environ.get(name, "").strip():
            raise UserError(f"{job} needs the secret {name}, which is not set. Export it in the environment.")
        if len(os.environ[name].strip()) < _SHORTEST_SECRET:
            raise UserError(f"the secret {name} is too short to mask: it needs {_SHORTEST_SECRET} characters or more.")


def survey(host: Host, facts: Facts, suites: list[Suite], jobs: list[Job], run_id: str) -> Site:
    cluster = host.cluster
    kind = _device_kind(host, suites) or next(iter(facts.devices), None)
    detects = host.name == LOCAL and cluster.devices is None
    checked = bool(cluster.accelerator) or detects
    present = len(facts.devices.get(kind or "", ()))
    wanted = any(suite.spec.accelerator or (cluster.accelerator and not suite.rehearsal) for suite in suites)
    if checked and wanted and kind and present < (cluster.devices or 1):
        raise UserError(_missing_hardware(host, facts, kind, present))
    devices = facts.visible_devices(kind, present if cluster.devices is None else cluster.devices)
    for job in jobs:
        if job.spec.devices > len(devices) and not job.skip:
            raise UserError(f"{job.id} needs {job.spec.devices} devices, but '{host.name}' offers {len(devices)}.")
    return Site(
        host=host,
        facts=facts,
        run_id=run_id,
        hardware=cluster.hardware or (facts.hardware(kind) if present or detects else host.name),
        kind=kind,
        devices=tuple(devices),
        checked=checked and kind is not None,
    )


def _device_kind(host: Host, suites: list[Suite]) -> str | None:
    kind = host.cluster.accelerator
    for suite in suites:
        if kind and suite.spec.accelerator not in (None, kind):
            raise UserError(
                f"{suite.name} needs {suite.spec.accelerator} devices, but this run has {kind} on '{host.name}'."
            )
        kind = kind or suite.spec.accelerator
    return kind


def _missing_hardware(host: Host, facts: Facts, kind: str, present: int) -> str:
    if present:
        return (
            f"cluster '{host.name}' should have {host.cluster.devices} {kind} devices, but its driver lists {present}."
        )
    if kind in facts.silent:
        return f"the {kind} driver on {facts.hostname} does not answer: {facts.silent[kind]}. Repair it, or --rehearse."
    return f"{facts.hostname} has no {kind} device. Name a cluster that has with --cluster, or try --rehearse."
