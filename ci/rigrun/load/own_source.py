"""`.` as a source is the working tree that holds the suite. Everywhere else, it is called `project`."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.load.project import repository_of
from rigrun.load.suite import PROJECT, JobSpec, Python, Source, SuiteSpec
from rigrun.node.files import read_text

_VERSION_FROM_TAGS = re.compile(
    r"tool\.setuptools_scm|use_scm_version|setuptools_scm\b.*\bget_version|metadata\.setuptools_scm|versioneer"
    r"""|versioningit|dynamic-versioning|git-versioning|source *= *["'](vcs|scm)["']"""
)


def with_own_source(spec: SuiteSpec, file: Path) -> SuiteSpec:
    """Adds the source if something names it and the suite does not declare it."""
    named: set[str] = set()

    def one(name: str | None) -> str | None:
        named.update(filter(None, [name]))
        return PROJECT if name == "." else name

    def each(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(str(one(name)) for name in names)

    def in_job(job: JobSpec) -> JobSpec:
        return replace(job, source=one(job.source), uses=each(job.uses))

    def in_venv(venv: Python) -> Python:
        one(venv.project and ".")
        return replace(venv, source=one(venv.source), uses=each(venv.uses))

    def in_source(source: Source) -> Source:
        inserts = dict(zip(source.replace, each(source.replace.values()), strict=True))
        pinned_by = source.pinned_by and replace(source.pinned_by, source=one(source.pinned_by.source))
        return replace(source, like=one(source.like), replace=inserts, pinned_by=pinned_by)

    if "." in spec.sources:
        raise UserError(f"{file}: '.' cannot name a source. Call it '{PROJECT}', and give it 'working_tree: true'.")
    spec = replace(
        spec,
        sources={name: in_source(source) for name, source in spec.sources.items()},
        jobs={name: in_job(job) for name, job in spec.jobs.items()},
        python=spec.python and in_venv(spec.python),
        venvs={name: in_venv(venv) for name, venv in spec.venvs.items()},
        coverage=spec.coverage and replace(spec.coverage, source=one(spec.coverage.source)),
        ci=spec.ci and replace(spec.ci, source=one(spec.ci.source)),
    )
    if "." not in named:
        return spec
    source = spec.sources.get(PROJECT) or _working_tree(file)
    if not source.working_tree:
        raise UserError(f"{file}: '.' is the source '{PROJECT}', but another source has that name. Rename that one.")
    ci = spec.ci and replace(spec.ci, source=spec.ci.source or PROJECT)
    return replace(spec, sources={PROJECT: source} | spec.sources, ci=ci)


def _working_tree(suite_file: Path) -> Source:
    if not (top := repository_of(suite_file.resolve().parent)):
        raise UserError(f"{suite_file}: '.' is the git repository that holds the suite, but none does. Run `git init`.")
    packaging = (read_text(f"{top}/{name}") for name in ("pyproject.toml", "setup.py"))
    # In a shallow clone, the version is as wrong as pip would make it.
    tags = any(map(_VERSION_FROM_TAGS.search, packaging)) and not (top / ".git/shallow").exists()
    return Source(url=str(top), working_tree=True, submodules=True, tags=tags)
