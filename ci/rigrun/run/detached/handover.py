"""Gives each cluster its part of a run."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence

from rigrun.background import in_parallel
from rigrun.console.progress import Progress
from rigrun.errors import UserError
from rigrun.execute.attempt import attempt_tag
from rigrun.execute.signals import ignore_signals
from rigrun.execute.site import Site
from rigrun.hosts.channel import retry_if_dropped
from rigrun.hosts.host import Host
from rigrun.load.cluster import ends_with_allocation
from rigrun.node.detached.log import start_driver
from rigrun.node.detached.plan import Plan, Task
from rigrun.node.wording import some
from rigrun.plan.job import Job
from rigrun.run.detached.record import Handover, log_of, write_handover
from rigrun.run.detached.tasks import Tasks
from rigrun.run.driver import capacity
from rigrun.run.events import Detached
from rigrun.run.journal import Journal
from rigrun.run.placement import Placement
from rigrun.run.retention import Retention
from rigrun.run.settling import settle_unrunnable
from rigrun.run.staging import Staging
from rigrun.run.state import State

_DRIVERS_SERIAL = 9_999_999
_SERIALS_APART = 100_000  # so that the tags of two clusters differ


def check_detachable(jobs: Sequence[Job], hosts: Iterable[Host], earlier: State | None) -> None:
    if any(ends_with_allocation(host.name, host.cluster) for host in hosts):
        raise UserError("a detached run would end with the allocation that you are in. Leave out --detach.")
    clusters = {job.id: job.cluster for job in jobs}
    for job in (job for job in jobs if not job.skip):
        if need := next((need for need in job.needs if clusters[need] != job.cluster), None):
            raise UserError(
                f"{job.id} on '{job.cluster}' needs {need} on '{clusters[need]}', and only this machine reaches both."
                " Leave out --detach."
            )
    if earlier and earlier.open:
        raise UserError("some of its jobs may still be running. Resume it without --detach, or cancel it first.")


def _held_back(tasks: Sequence[Task]) -> list[str]:
    """Whatever the jobs before them do."""
    unsure: set[str] = set()
    held: dict[str, None] = {}
    for task in tasks:
        if task.must_wait(held, unsure):
            held[task.id] = None
        elif unsure.intersection(task.demand.needs) or not task.expected:
            unsure.add(task.id)
    return list(held)


def hand_over(journal: Journal, staging: Staging, sites: Mapping[str, Site], progress: Progress) -> None:
    state = journal.state
    for arrival in staging.arrivals.values():
        arrival.result()
    settle_unrunnable(journal, progress)
    with contextlib.closing(Placement(state, sites, progress.show)) as placement:
        drafts = Tasks(journal, staging, sites, Retention(state.planned.jobs), placement)
        drafted = [drafts.task(job) for job in state.planned.jobs if job.id not in state.results]
    if held := _held_back([task for task, _ in drafted]):
        names = some([state.jobs[job].name for job in held], 5)
        progress.show(f"Only `invoke attach` can judge what these follow, so they wait for it: {names}")
    kept = Handover(
        attempts={task.id: attempt for task, attempt in drafted},
        inputs=staging.inputs,
        keys=staging.keys,
        withheld=staging.withheld,
        surroundings=staging.surroundings,
        kinds={name: (site.kind, site.checked) for name, site in sites.items()},
    )
    write_handover(journal.folder, kept)
    ignore_signals()
    journal.record(Detached(name=os.urandom(4).hex()))

    def send(name: str) -> None:
        site, limit = sites[name], state.planned.request.jobs
        tasks = [task for task, _ in drafted if task.demand.cluster == name]
        earlier = {need for task in tasks for need in task.demand.needs if need in state.results}
        plan = Plan(
            run=site.run.on_node,
            log=log_of(site.run, state),
            tag=attempt_tag(site.run.id, _DRIVERS_SERIAL),
            first_tag=int(attempt_tag(site.run.id, state.launches + list(sites).index(name) * _SERIALS_APART)),
            tasks=tasks,
            earlier={job: drafts.left_by(state.jobs[job]) for job in earlier},
            capacities={name: capacity(site, state.planned.jobs, limit)},
            limit=limit,
            seconds=state.planned.history.seconds,
            secrets=state.secrets[name],
        )
        retry_if_dropped(lambda: site.host.remote(start_driver)(plan, site.facts.python, site.program), 60)

    try:
        in_parallel(send, sites)
    except UserError as error:
        raise UserError(f"{error}. The run may have begun there: attach to it, or cancel it.") from None
