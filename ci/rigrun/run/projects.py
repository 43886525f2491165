"""Gives the venvs of `python: {project}` their requirements, and their jobs the project to install."""

import functools
import os
from collections.abc import Mapping

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.load.suite import NO_VENV, PROJECT, Python, Suite
from rigrun.node.job import Project
from rigrun.plan.job import Job
from rigrun.stage.sources import Sources


def with_projects(jobs: list[Job], suites: Mapping[str, Suite], sources: Sources) -> list[Job]:
    """All is read from the staged tree, so `--source project=@REF` gets that commit's dependencies."""
    users = [job for job in jobs if not job.skip and not job.is_setup and _python_of(suites[job.suite], job.spec.venv)]
    if not users:
        return jobs
    from rigrun.stage.packaging.venv import ProjectVenv, describe_venv, pinned_lock

    @functools.cache
    def describe(name: str, venv: str | None, source: str) -> ProjectVenv:
        suite, python = suites[name], _python_of(suites[name], venv)
        assert python
        top, key = sources.tree(suite, source).path, sources.packaging_key(suite, source)
        try:
            return describe_venv(top, key, python, pinned_lock(suite.file, venv))
        except UserError as error:
            raise UserError(f"{suite.file}: {f'venvs.{venv}' if venv else 'python'}: {error}") from None

    by_id = {job.id: job for job in jobs}
    for job in users:
        suite = suites[job.suite]
        source = _own_source(job, by_id, suite)
        if job.venv and not (job.parent and by_id[job.parent].venv == job.venv):  # or it has its parent's install
            project = describe(job.suite, job.spec.venv, source or PROJECT).project
            # What one job compiled reaches another only in a developer's own loop.
            is_own = sources.record(suite, source or PROJECT).origin == "working-tree" and not os.environ.get("CI")
            by_id[job.id] = _installing(job, project, source, keeps_bytecode=is_own)
        elif source and not job.venv:  # it would test the release that the image has
            advice = "Install it in 'run', as with `pip install --no-deps -e .`, and write 'venv: none'."
            raise UserError(f"{suite.file}: jobs.{job.name}: in an image, it has no venv with the project. {advice}")
    for venv, job in {job.venv: job for job in users if job.venv}.items():
        if builds := by_id[venv].builds:
            lines = [builds.requirements, *describe(job.suite, job.spec.venv, PROJECT).lines]
            by_id[venv] = replace(by_id[venv], builds=replace(builds, requirements="\n".join(lines)))
    return list(by_id.values())


def _python_of(suite: Suite, venv: str | None) -> Python | None:
    """If it has a project."""
    python = suite.spec.python_of(venv)
    return python if python and python.project and venv != NO_VENV else None


def _installing(job: Job, project: Project, source: str | None, *, keeps_bytecode: bool) -> Job:
    if not source:
        uses = tuple(dict.fromkeys([*job.spec.uses, PROJECT]))
        return replace(job, project=project._replace(is_in_tree=False), spec=replace(job.spec, uses=uses))
    if job.parent:  # which may have changed the tree in any way
        return replace(job, project=project._replace(key=""))
    return replace(job, project=project._replace(keeps_bytecode=keeps_bytecode))


def _own_source(job: Job, jobs: Mapping[str, Job], suite: Suite) -> str | None:
    """The source that its tree began as, if that is the whole project."""
    while job.parent:
        job = jobs[job.parent]
    source = suite.spec.sources.get(job.spec.source or "")
    return job.spec.source if source and PROJECT in (job.spec.source, source.like) and not source.only else None
