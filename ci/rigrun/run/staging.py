"""Gets each job's trees and interpreter ready on its cluster, and works out its key."""

import functools
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from rigrun.background import in_background
from rigrun.execute.given import given_to
from rigrun.execute.keys import Inputs, job_key
from rigrun.execute.site import Site
from rigrun.hosts import program
from rigrun.hosts.channel import retry_if_dropped
from rigrun.hosts.probe import find_python, setup_of
from rigrun.load.cluster import cache_folder
from rigrun.node import given
from rigrun.plan.job import Job
from rigrun.run.planning import Plan
from rigrun.stage.store import Tree, tree_path

_NOTHING = Inputs()


class Staging(Struct, frozen=True):
    inputs: dict[str, Inputs]
    keys: dict[str, str]
    arrivals: dict[str, Future[None]]  # of each cluster's trees
    withheld: tuple[str, ...]  # the names of all the run's secrets
    surroundings: dict[str, str]  # by job, once its cluster's trees have arrived


def stage(plan: Plan, sites: Mapping[str, Site], *, rebuild_venvs: bool) -> Staging:
    """Trees travel in the background, so that a cluster's jobs wait for no other cluster's link."""
    staging = Staging({}, {}, {}, tuple(sorted({name for job in plan.jobs for name in job.spec.secrets})), {})
    for job in (job for job in plan.jobs if not job.skip):
        site = sites[job.cluster]
        inputs = _inputs(job, plan, site)
        if job.baseline:
            theirs = _inputs(job.baseline.job, plan, site)
            inputs = replace(inputs, baseline=theirs, salt=job_key(job.baseline.job, theirs, site, staging.keys))
        if job.builds:
            inputs = replace(inputs, python=find_python(site.host, job.builds.version, job.builds.vendor))
            salt = _salt(job_key(job, inputs, site, staging.keys), site.run.id if rebuild_venvs else None)
            inputs = replace(inputs, salt=salt)
        staging.inputs[job.id] = inputs
        staging.keys[job.id] = job_key(job, inputs, site, staging.keys)
    for name, site in sites.items():
        opening = functools.partial(_open, site, plan.jobs_on(name), staging)
        staging.arrivals[name] = in_background(functools.partial(retry_if_dropped, opening))
    return staging


def _inputs(job: Job, plan: Plan, site: Site) -> Inputs:
    inputs = _trees(job, plan, site)
    has_toolkit = site.toolkit and plan.suites[job.suite].spec.accelerator and not job.spec.image  # that has its own
    return replace(inputs, toolkit=site.toolkit) if has_toolkit else inputs


def _trees(job: Job, plan: Plan, site: Site) -> Inputs:
    spec, suite = job.spec, plan.suites[job.suite]
    gathering = job.measuring.settings.setup if job.measuring and spec.coverage else None
    has_files = any("SUITE_DIR" in command for command in (*spec.commands, gathering or ""))
    if not (spec.source or spec.uses or has_files):
        return _NOTHING

    def there(tree: Tree) -> Tree:
        return tree if site.host.cluster.runs_in_place else Tree(tree.key, Path(site.facts.root, "trees", tree.key))

    sources = plan.baseline_sources if job.is_baseline else plan.sources
    return Inputs(
        source=there(sources.tree(suite, spec.source)) if spec.source else None,
        uses={name: there(sources.tree(suite, name)) for name in spec.uses},
        files=there(plan.sources.files(suite)) if has_files else None,
    )


def _open(site: Site, jobs: list[Job], staging: Staging) -> None:
    trees = dict.fromkeys(tree for job in jobs for tree in staging.inputs[job.id].trees)
    surroundings = in_background(lambda: _surroundings(site, jobs, staging.withheld))
    site.run.open(str(tree.path) for tree in trees)
    staging.surroundings.update(surroundings.result())
    if site.host.cluster.runs_in_place:
        program.store_here(site.program)
        return
    from rigrun.stage.sync import send_tree

    for tree in trees:
        send_tree(site.host, site.facts.root, Tree(tree.key, tree_path(tree.key)))


def _surroundings(site: Site, jobs: list[Job], withheld: tuple[str, ...]) -> dict[str, str]:
    """Without their paths, which may be large. Only a resumption needs to look at those."""
    givens = {job.id: given_to(job, site.host.cluster, withheld)._replace(paths=()) for job in jobs}
    distinct = list(set(givens.values()))
    found = dict(zip(distinct, site.host.remote(given.fingerprints, None)(distinct, setup_of(site.host)), strict=True))
    return {job: found[it] for job, it in givens.items()}


def _salt(key: str, fresh: str | None) -> str:
    """Another run may be using the venv, so a rebuild goes to a new entry, which later runs then take."""
    file = cache_folder() / "rebuilt" / key
    if fresh:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(fresh)
    return file.read_text() if file.exists() else ""
