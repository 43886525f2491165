"""Gets each job's trees and interpreter ready on its cluster, and works out its key."""

import functools
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from rigrun.execute.keys import Inputs, job_key
from rigrun.execute.site import Site
from rigrun.hosts.probe import find_python, missing
from rigrun.load.cluster import cache_folder
from rigrun.plan.job import Job
from rigrun.run.planning import Plan
from rigrun.stage.store import Tree

_NOTHING = Inputs()


class Staging(Struct, frozen=True):
    inputs: dict[str, Inputs]
    keys: dict[str, str]
    built: set[str]  # cached jobs that would only queue in Slurm to find their entry finished


def stage(plan: Plan, sites: Mapping[str, Site], *, rebuild_venvs: bool) -> Staging:
    staging = Staging({}, {}, set())
    python = functools.cache(find_python)
    deliver = {name: functools.cache(functools.partial(_deliver, site)) for name, site in sites.items()}
    for job in (job for job in plan.jobs if not job.skip):
        site = sites[job.cluster]
        inputs = _trees(job, plan, deliver[job.cluster])
        if job.builds:
            inputs = replace(inputs, python=python(site.host, job.builds))
            salt = _salt(job_key(job, inputs, site, staging.keys), site.run.id if rebuild_venvs else None)
            inputs = replace(inputs, salt=salt)
        staging.inputs[job.id] = inputs
        staging.keys[job.id] = job_key(job, inputs, site, staging.keys)
    for name, site in sites.items():
        _open(site, plan.jobs_on(name), staging)
    return staging


def _trees(job: Job, plan: Plan, deliver: Callable[[Tree], Tree]) -> Inputs:
    spec, suite = job.spec, plan.suites[job.suite]
    gathering = job.measuring.settings.setup if job.measuring and spec.coverage else None
    has_files = any("SUITE_DIR" in command for command in (*spec.commands, gathering or ""))
    if not (spec.source or spec.uses or has_files):
        return _NOTHING
    return Inputs(
        source=deliver(plan.sources.tree(suite, spec.source)) if spec.source else None,
        uses={name: deliver(plan.sources.tree(suite, name)) for name in spec.uses},
        files=deliver(plan.sources.files(suite)) if has_files else None,
    )


def _deliver(site: Site, tree: Tree) -> Tree:
    if site.host.cluster.runs_in_place:
        return tree
    from rigrun.stage.sync import send_tree

    return send_tree(site.host, site.facts.root, tree)


def _open(site: Site, jobs: list[Job], staging: Staging) -> None:
    entries = {job.id: site.work(job, staging.keys[job.id]) for job in jobs if job.spec.cache}
    trees = {str(tree.path) for job in jobs for tree in staging.inputs[job.id].trees}
    site.run.open({*trees, *entries.values()})
    if site.host.cluster.slurm:
        unbuilt = missing(site.host, paths=[f"{entry}/complete" for entry in entries.values()])
        staging.built.update(job for job, entry in entries.items() if f"{entry}/complete" not in unbuilt)


def _salt(key: str, fresh: str | None) -> str:
    """Another run may be using the venv, so a rebuild goes to a new entry, which later runs then take."""
    file = cache_folder() / "rebuilt" / key
    if fresh:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(fresh)
    return file.read_text() if file.exists() else ""
