"""What a resumed run keeps of its past."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.execute.site import Site
from rigrun.history.gate import is_ungated
from rigrun.hosts.probe import missing_paths
from rigrun.plan.job import Job
from rigrun.results import JobResult
from rigrun.run.journal import Journal, State
from rigrun.run.request import Request


def resumed_request(asked: Request, state: State) -> Request:
    """The run's own request. Only how it runs, and which sources it tests, may change."""
    first = state.planned.request
    rehearse = state.run.rehearsal if len({job.rehearsal for job in state.planned.jobs}) == 1 else first.rehearse
    fixed = {"suites": first.suites, "cluster": first.cluster, "only": first.only, "arguments": first.arguments}
    for option, value in (fixed | {"rehearse": rehearse}).items():
        if getattr(asked, option) not in (None, (), value):
            was = " ".join(value) if isinstance(value, tuple) else value
            raise UserError(f"a resumed run keeps its '{option}', which was {was or 'not given'}. Start a new run.")
    return replace(
        asked, **fixed, rehearse=rehearse, sources=first.sources | asked.sources, jobs=asked.jobs or first.jobs
    )


def check_unmoved(jobs: list[Job], state: State) -> None:
    """A job that may still be running can be adopted or stopped only on the cluster where it began."""
    clusters = {job.id: job.cluster for job in jobs}
    for job in (state.jobs[name] for name in state.open):
        if clusters.get(job.id, job.cluster) != job.cluster or job.cluster not in clusters.values():
            raise UserError(
                f"{job.id} may still be running on '{job.cluster}', where it no longer belongs. Cancel the run first."
            )


def still_passed(jobs: list[Job], journal: Journal, keys: Mapping[str, str], sites: Mapping[str, Site]) -> list[str]:
    """Jobs that passed and have not changed, unless their JUnit is gone, or a tree that a job still to run needs."""
    state = journal.state
    kept = {job.id: job for job in jobs if job.id in state.passed and state.latest[job.id].key == keys.get(job.id)}
    kept = {name: job for name, job in kept.items() if not is_ungated(state.passed[name], name, state.planned.history)}
    kept = {name: job for name, job in kept.items() if _has_junit(state.passed[name], journal.folder)}
    gone = _without_tree(list(kept.values()), state, sites) if kept else set()
    for job in reversed(jobs):
        if job.id not in kept and not job.skip:
            for need in gone.intersection(job.needs):
                kept.pop(need, None)
    return list(kept)


def _has_junit(result: JobResult, folder: Path) -> bool:
    return all((folder / file).exists() for file in result.junit)


def _without_tree(jobs: list[Job], state: State, sites: Mapping[str, Site]) -> set[str]:
    gone = set()
    for name, site in sites.items():
        paths = {
            job.id: f"{site.work(job, state.latest[job.id].entry)}/{'complete' if job.spec.cache else 'tree'}"
            for job in jobs
            if job.cluster == name
        }
        absent = missing_paths(site.host, list(paths.values()))
        gone |= {job for job, path in paths.items() if path in absent}
    return gone
