"""Gives the venvs of `python: {project}` their requirements, and their jobs the project to install."""

import functools
from collections.abc import Mapping

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.load.suite import PROJECT, Python, Suite
from rigrun.plan.job import Job
from rigrun.stage.sources import Sources


def with_projects(jobs: list[Job], suites: Mapping[str, Suite], sources: Sources) -> list[Job]:
    """All is read from the staged tree, so `--source project=@REF` gets that commit's dependencies."""

    def python_of(suite: str, venv: str | None) -> Python | None:
        return suites[suite].spec.python_of(venv)

    users = [it for it in jobs if it.venv and not it.skip and (py := python_of(it.suite, it.spec.venv)) and py.project]
    if not users:
        return jobs
    from rigrun.stage.packaging.venv import ProjectVenv, describe_venv, pinned_lock

    @functools.cache
    def describe(name: str, venv: str | None, source: str) -> ProjectVenv:
        suite, python = suites[name], python_of(name, venv)
        assert python
        top, key = sources.tree(suite, source).path, sources.packaging_key(suite, source)
        try:
            return describe_venv(top, key, python, pinned_lock(suite.file, venv))
        except UserError as error:
            raise UserError(f"{suite.file}: {f'venvs.{venv}' if venv else 'python'}: {error}") from None

    by_id = {job.id: job for job in jobs}
    changed = {}
    for job in users:
        venv = by_id[str(job.venv)]
        if venv.builds and venv.id not in changed:
            lines = [venv.builds.requirements, *describe(job.suite, job.spec.venv, PROJECT).lines]
            changed[venv.id] = replace(venv, builds=replace(venv.builds, requirements="\n".join(lines)))
        if job.parent and by_id[job.parent].venv == job.venv:
            continue  # it starts with what its parent installed
        source = _own_source(job, by_id, suites[job.suite])
        project = describe(job.suite, job.spec.venv, source or PROJECT).project._replace(is_in_tree=bool(source))
        uses = job.spec.uses if source else tuple(dict.fromkeys([*job.spec.uses, PROJECT]))
        # A parent may have changed the tree in any way.
        project = project._replace(key="") if job.parent and source else project
        changed[job.id] = replace(job, project=project, spec=replace(job.spec, uses=uses))
    return [changed.get(job.id, job) for job in jobs]


def _own_source(job: Job, jobs: Mapping[str, Job], suite: Suite) -> str | None:
    """The source that its tree began as, if that is the whole project."""
    while job.parent:
        job = jobs[job.parent]
    source = suite.spec.sources.get(job.spec.source or "")
    return job.spec.source if source and PROJECT in (job.spec.source, source.like) and not source.only else None
