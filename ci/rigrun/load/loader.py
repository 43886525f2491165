"""Reads a suite with the files that it extends, and checks that its names refer to something."""

import os
import re
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.load.convert import Where, convert
from rigrun.load.document import Mapping, Null, Place, read_document
from rigrun.load.own_source import with_own_source
from rigrun.load.requirements import read_requirements, read_wanted
from rigrun.load.suite import NO_VENV, Coverage, JobSpec, Source, Suite, SuiteSpec
from rigrun.load.values import Name, percent


def read_spec(file: Path) -> tuple[SuiteSpec, Mapping]:
    """The file's content, and the document that knows which file and line states each key."""
    document = _read_extended(file, ())
    where = Where(Place(file, 0))
    spec = convert(document, SuiteSpec, where)
    sources = {
        key: _locate(source, where.inside(document, "sources", key, "url").place)
        for key, source in spec.sources.items()
    }
    jobs = {
        key: _locate_readers(job, where.inside(document, "jobs", key, "reader", "name").place)
        for key, job in spec.jobs.items()
    }
    spec = with_own_source(replace(spec, sources=sources, jobs=jobs), file)
    _check(spec, document, where)
    return spec, document


def load_suite(name: str, file: Path, *, rehearsal: bool = False) -> Suite:
    spec, document = read_spec(file)
    own_code = file.with_name("suite.py")
    venvs = [spec.python, *spec.venvs.values()]
    return Suite(
        name=name,
        rehearsal=rehearsal,
        file=file,
        spec=spec,
        files=spec.files or file.parent,
        code=spec.code or (own_code if own_code.exists() else None),
        extended=tuple(sorted(_files_stating(document) - {file})),
        requirements={v.requirements: read_requirements(v.requirements) for v in venvs if v and v.requirements},
        wanted={v.requirements: read_wanted(v.requirements) for v in venvs if v and v.requirements and v.vendor},
    )


def stated_notify(file: Path) -> str:
    """Of a suite that may be invalid otherwise."""
    command = _read_extended(file, ()).get("notify")
    return command if isinstance(command, str) and not isinstance(command, Null) else ""


def _files_stating(document: Mapping) -> set[Path]:
    inner = (_files_stating(value) for value in document.values() if isinstance(value, Mapping))
    return {place.file for place in document.places.values()}.union(*inner)


def with_jobs(suite: Suite, jobs: Any) -> Suite:
    """The suite with the jobs that its code made, checked like those in its file."""
    where = Where(Place(suite.code or suite.file, 0))
    made = convert(jobs, dict[Name, JobSpec], where.inside(None, "jobs"))
    made = {name: _locate_readers(job, where.place) for name, job in made.items()}
    if repeated := made.keys() & suite.spec.jobs.keys():
        raise where.refuse(f"it makes the job '{min(repeated)}', which {suite.file} has already.")
    spec = with_own_source(replace(suite.spec, jobs=suite.spec.jobs | made), suite.file)
    _check(spec, None, where)
    return replace(suite, spec=spec)


def with_thresholds(suite: Suite, site_env: dict[str, str]) -> Suite:
    coverage = suite.spec.coverage
    return replace(suite, spec=replace(suite.spec, coverage=required(coverage, site_env))) if coverage else suite


def required(coverage: Coverage, site_env: dict[str, str]) -> Coverage:
    """With the thresholds that the caller or the site sets. CI passes a variable that nobody set as an empty one."""
    for key, variable in (("min_total", coverage.min_total_env), ("min_changed", coverage.min_changed_env)):
        if variable and (text := os.environ.get(variable, "").strip() or site_env.get(variable)):
            coverage = replace(coverage, **{key: threshold(variable, text)})
    return coverage


def threshold(name: str, text: str) -> float:
    try:
        return percent(text)
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None


def _read_extended(file: Path, extending: tuple[Path, ...]) -> Mapping:
    if file in extending:
        raise UserError(f"{file}: 'extends' forms a cycle: {' -> '.join(map(str, (*extending, file)))}.")
    document = read_document(file)
    if not isinstance(document, Mapping):
        raise UserError(f"{file}: expected a mapping (key: value), with keys such as 'jobs'.")
    if "extends" not in document:
        return document
    where = Where(document.places["extends"], ("extends",))
    base = Mapping()
    for other in convert(document.pop("extends"), tuple[Path, ...], where):
        if not other.is_file():
            raise where.refuse(f"{other} is not a file.")
        base = _overlay(base, _read_extended(other, (*extending, file)))
    return _overlay(base, document)


def _overlay(base: Mapping, top: Mapping) -> Mapping:
    """Mappings merge key by key, `null` removes a key of the base, and anything else replaces."""
    merged = Mapping()
    for key in base | top:
        if key not in top:
            merged.put(key, base[key], base.places[key])
        elif isinstance(base.get(key), Mapping) and isinstance(top[key], Mapping):
            merged.put(key, _overlay(base[key], top[key]), top.places[key])
        elif not (key in base and isinstance(top[key], Null)):
            merged.put(key, top[key], top.places[key])
        elif not top[key]:  # such as `jobs:` above lines that are commented out
            raise UserError(f"{top.places[key]}: '{key}' has no value. Write null to remove it, or '' for empty text.")
    return merged


def _locate(source: Source, place: Place) -> Source:
    """A url that is a local path counts from the file that states it."""
    if not source.url or re.match(r"[^/]+:", source.url):
        return source
    return replace(source, url=str((place.file.parent / Path(source.url).expanduser()).resolve()))


def _locate_readers(job: JobSpec, place: Place) -> JobSpec:
    """A reader that is a path counts from the file that states it."""
    entries = tuple(
        entry | {"name": str(convert(entry["name"], Path, Where(place)))}
        if re.search(r"/|\.py$", entry["name"])
        else entry
        for entry in job.readers
    )
    return job if entries == job.readers else replace(job, reader=entries)


def _check(spec: SuiteSpec, document: Any, where: Where) -> None:
    def refer(names: Iterable[str | None], kind: str, known: Collection[str], *keys: str) -> None:
        for name in names:
            if name is not None and name not in known:
                raise where.inside(document, *keys).refuse(f"there is no {kind} '{name}'. {suggest(name, known)}")

    def forbid_cycles(graph: dict[str, list[str]], key: str) -> None:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise where.inside(document, key, cycle[0]).refuse(f"this is a cycle: {' -> '.join(cycle)}.") from None

    for name, source in spec.sources.items():
        refer(source.replace.values(), "source", spec.sources, "sources", name, "replace")
        refer(
            [source.like], "source", [key for key, it in spec.sources.items() if not it.like], "sources", name, "like"
        )
        if source.pinned_by:
            refer([source.pinned_by.source], "source", spec.sources, "sources", name, "pinned_by")
    for keys, venv in [(("python",), spec.python), *((("venvs", name), venv) for name, venv in spec.venvs.items())]:
        refer([venv.source] if venv else [], "source", spec.sources, *keys, "source")
        refer(venv.uses if venv else [], "source", spec.sources, *keys, "uses")
    for name, job in spec.jobs.items():
        refer([job.source], "source", spec.sources, "jobs", name, "source")
        refer(job.uses, "source", spec.sources, "jobs", name, "uses")
        refer([job.parent], "job", spec.jobs, "jobs", name, "from")
        refer(job.needs, "job", spec.jobs, "jobs", name, "needs")
        refer(job.after, "job", spec.jobs, "jobs", name, "after")
        refer([job.venv], "venv", [*spec.venvs, NO_VENV], "jobs", name, "venv")
    if "venv" in spec.jobs and (spec.python or spec.venvs):
        raise where.inside(document, "jobs", "venv").refuse("this name is taken by the job that builds the venv.")
    forbid_cycles({name: spec.sources_behind(name) for name in spec.sources}, "sources")
    forbid_cycles({name: job.follows for name, job in spec.jobs.items()}, "jobs")
    refer([spec.coverage.source] if spec.coverage else [], "source", spec.sources, "coverage", "source")
    _check_coverage(spec, document, where)


def _check_coverage(spec: SuiteSpec, document: Any, where: Where) -> None:
    for name in (name for name, job in spec.jobs.items() if job.coverage):
        first, here = spec.jobs[name], where.inside(document, "jobs", name, "coverage")
        while first.parent:
            first = spec.jobs[first.parent]
        if not spec.coverage:
            raise here.refuse("this needs a top-level 'coverage' block, which names the source to measure.")
        if first.source != spec.coverage.source:
            raise here.refuse(f"the job must start in the source '{spec.coverage.source}', or 'from' one that did.")
    if spec.coverage and "coverage" in spec.jobs:
        raise where.inside(document, "jobs", "coverage").refuse("this name is taken by the coverage gate.")
