"""What a resumed run keeps of its past."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.execute.given import given_to
from rigrun.execute.site import Site
from rigrun.history.accepted import read_accepted, stands
from rigrun.history.entry import subject_of
from rigrun.history.gate import is_ungated
from rigrun.judge.quarantine import in_force
from rigrun.node import given, seals
from rigrun.node.steps import gathered
from rigrun.plan.job import Job, gathered_needs, given_needs
from rigrun.run.journal import Journal
from rigrun.run.request import Request
from rigrun.run.staging import Staging
from rigrun.run.state import State


def resumed_request(asked: Request, state: State) -> Request:
    """The run's own request. Only how it runs, and which sources it tests, may change."""
    if state.detached:
        raise UserError(f"run {state.run.id} is detached. See it to its end with `invoke attach`, or cancel it.")
    first = state.planned.request
    rehearse = state.run.rehearsal if len({job.rehearsal for job in state.planned.jobs}) == 1 else first.rehearse
    fixed = {"suites": first.suites, "cluster": first.cluster, "only": first.only, "arguments": first.arguments}
    fixed["against"] = first.against
    for option, value in (fixed | {"rehearse": rehearse}).items():
        if getattr(asked, option) not in (None, (), value):
            was = " ".join(value) if isinstance(value, tuple) else value
            raise UserError(f"a resumed run keeps its '{option}', which was {was or 'not given'}. Start a new run.")
    if asked.last_failed and not first.last_failed:
        raise UserError("a resumed run repeats what has not passed, so it takes no --last-failed.")
    asked = replace(asked, last_failed=first.last_failed, failures=first.failures)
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
    """Jobs that passed, or regressed, and have not changed.

    A job runs again if one that is still to run needs its tree, and that is gone or altered. So do all that had it.
    """
    state, by_id = journal.state, {job.id: job for job in jobs}
    kept = {job.id for job in jobs if _still_holds(job, journal, keys)}
    needs_of = {job.id: given_needs(job, by_id) for job in jobs if not job.skip} if kept else {}
    read_by = {job.id: gathered_needs(job, by_id) for job in jobs if not job.skip} if kept else {}
    checked: set[str] = set()
    while kept:
        for job in jobs:
            needs = [*needs_of.get(job.id, ()), *read_by.get(job.id, ()), *(by_id[need] for need in job.after)]
            if job.id in state.passed and any(need.id not in kept and not need.skip for need in needs):
                kept.discard(job.id)
        wanted = {need.id for job, needs in needs_of.items() if job not in kept for need in needs} & (kept - checked)
        read = [need for job, needs in read_by.items() if job not in kept for need in needs if need.id in kept]
        if not (gone := _without_files(read, journal, sites)) and not wanted:
            break
        checked |= wanted
        kept -= gone
        kept -= _without_tree([by_id[job] for job in wanted if job in state.passed], journal, sites)
    return [job.id for job in jobs if job.id in kept]


def _still_holds(job: Job, journal: Journal, keys: Mapping[str, str]) -> bool:
    state = journal.state
    result = state.passed.get(job.id) or state.regressed.get(job.id)
    if not result or state.latest[job.id].key != keys.get(job.id):
        return False
    if job.id in state.passed and not set(result.quarantined) <= set(in_force(state.run.quarantine)):
        return False
    if job.id in state.regressed and not job.baseline:
        accepted = read_accepted()
        return any(stands(it, accepted.get((*subject_of(result), name))) for name, it in result.checks.items())
    has_junit = all((journal.folder / file).exists() for file in result.junit)
    return has_junit and not is_ungated(result, job.id, state.planned.history)


def given_otherwise(state: State, staging: Staging, sites: Mapping[str, Site]) -> list[str]:
    """Jobs that ran with other tools, inherited variables or paths. What the run's own jobs wrote does not count."""
    ran = [
        job for job in state.planned.jobs if job.id in state.last_results and job.id in state.latest and not job.skip
    ]
    changed = []
    for name in {job.cluster for job in ran}:
        staging.arrivals[name].result()
        host = sites[name].host
        paths = {job.id: given_to(job, host.cluster, ()).paths for job in ran if job.cluster == name}
        last_use: dict[str, float] = defaultdict(float)
        for job, result in state.last_results.items():
            for path in paths.get(job, ()):
                last_use[path] = max(last_use[path], (result.started or 0) + result.seconds)
        times = host.remote(given.last_changes, None)(list(last_use)) if last_use else []
        altered = {path for path, time in zip(last_use, times, strict=True) if time > last_use[path]}
        changed += [
            job
            for job, some in paths.items()
            if altered.intersection(some) or state.latest[job].surroundings not in ("", staging.surroundings[job])
        ]
    return changed


def _without_files(jobs: list[Job], journal: Journal, sites: Mapping[str, Site]) -> set[str]:
    gone: set[str] = set()
    for name, site in sites.items():
        if owners := {journal.need(job, site).files: job.id for job in jobs if job.cluster == name}:
            gone.update(owners[folder] for folder in site.host.remote(gathered.find_missing, None)(list(owners)))
    return gone


def _without_tree(jobs: list[Job], journal: Journal, sites: Mapping[str, Site]) -> set[str]:
    gone = set()
    for name, site in sites.items():
        folders = {job.id: journal.need(job, site).sealed.values() for job in jobs if job.cluster == name}
        if folders:
            broken = set(site.host.remote(seals.broken, None)([it for some in folders.values() for it in some]))
            gone |= {job for job, some in folders.items() if broken.intersection(some)}
    return gone
