"""Gets each job's trees and interpreter ready, and works out its key."""

import functools
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from rigrun.execute.keys import Inputs, job_key
from rigrun.execute.site import Site
from rigrun.hosts.probe import find_python
from rigrun.load.cluster import cache_folder
from rigrun.plan.job import Job
from rigrun.run.planning import Plan

_NOTHING = Inputs()


class Staging(Struct, frozen=True):
    inputs: dict[str, Inputs]
    keys: dict[str, str]


def stage(plan: Plan, sites: Mapping[str, Site], *, rebuild_venvs: bool) -> Staging:
    staging = Staging({}, {})
    python = functools.cache(find_python)
    for job in plan.jobs:
        if job.skip:
            continue
        site = sites[job.cluster]
        inputs = _trees(job, plan)
        if job.builds:
            inputs = replace(inputs, python=python(site.host, job.builds))
            salt = _salt(job_key(job, inputs, site, staging.keys), site.run_id if rebuild_venvs else None)
            inputs = replace(inputs, salt=salt)
        staging.inputs[job.id] = inputs
        staging.keys[job.id] = job_key(job, inputs, site, staging.keys)
    return staging


def _trees(job: Job, plan: Plan) -> Inputs:
    spec, suite = job.spec, plan.suites[job.suite]
    has_files = any("SUITE_DIR" in command for command in spec.commands)
    if not (spec.source or spec.uses or has_files):
        return _NOTHING
    return Inputs(
        source=plan.sources.tree(suite, spec.source) if spec.source else None,
        uses={name: plan.sources.tree(suite, name) for name in spec.uses},
        files=plan.sources.files(suite) if has_files else None,
    )


def _salt(key: str, fresh: str | None) -> str:
    """Another run may be using the venv, so a rebuild goes to a new entry, which later runs then take."""
    file = cache_folder() / "rebuilt" / key
    if fresh:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(fresh)
    return file.read_text() if file.exists() else ""
