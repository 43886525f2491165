"""The steps that give a job of a suite with `coverage` counters of its own, and bring them back."""

from collections.abc import Callable

from rigrun.execute.command import after_setup
from rigrun.execute.launch import Launch
from rigrun.hosts.shell import compose


def add_coverage(launch: Launch, before: Callable[..., None], after: Callable[..., None]) -> None:
    job = launch.job
    if not job.measuring:
        return
    settings = job.measuring.settings
    gcovr = compose("execute/gcovr.sh", coverage_setup=settings.setup, gcovr_options=settings.gcovr)
    before(
        "own_counters",
        "counters",
        parent_work=launch.needs[job.parent].work if job.parent else None,
        workdir=job.spec.workdir,
        gather=after_setup(launch, gcovr) if job.spec.coverage else None,
    )
    if job.spec.coverage:
        after("gather_coverage")
    if job.spec.coverage and job.spec.image:
        after("remove_container")
