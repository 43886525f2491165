"""What a run tests: its sources, how the working tree differs from them, and whether they are the mainline."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.load.project import repository_of
from rigrun.load.suite import Source, Suite
from rigrun.results import Provenance, SourceRecord
from rigrun.run.ci_event import default_branch_by_commit, with_ci_branch
from rigrun.run.planning import Plan
from rigrun.stage.mainline import default_branch, tracking_repository, why_behind, why_commit_unmerged, why_unmerged
from rigrun.stage.standing import checkout_of, is_of_repository


def with_sources(provenance: Provenance, plan: Plan, taught_by: Mapping[str, Sequence[SourceRecord]]) -> Provenance:
    """Once they are staged."""
    sources = [_with_holder(with_ci_branch(record)) for record in plan.sources.records]
    ask = functools.cache(default_branch)
    reasons = {
        name: _why_not_mainline(suite, sources, ask) or _why_edited(sources, taught_by.get(name, ()))
        for name, suite in plan.suites.items()
    }
    reasons |= {job.suite: "it was compared with a baseline of its own" for job in plan.jobs if job.baseline}
    baseline = tuple(record for record in plan.baseline_sources.records if record not in plan.sources.records)
    with contextlib.suppress(UserError):  # the folder that the run was started in need not be one that git can read
        sources = _with_working_tree(sources)
    off_mainline = {name: why for name, why in reasons.items() if why}
    return replace(provenance, sources=tuple(sources), baseline=baseline, off_mainline=off_mainline)


def _with_holder(source: SourceRecord) -> SourceRecord:
    top = None if source.commit else tracking_repository(Path(source.url))
    return replace(source, held_in=checkout_of(top, Path(source.url))) if top else source


def _with_working_tree(sources: list[SourceRecord]) -> list[SourceRecord]:
    top = repository_of(Path.cwd())
    related = [source for source in sources if top and is_of_repository(source, top)]
    if not (top and related):
        return sources
    here = checkout_of(top)
    differing = [it for it in related if here.changed or it.changes or here.commit not in (it.commit, it.head)]
    return [replace(source, untested=here) if source in differing else source for source in sources]


def _why_not_mainline(suite: Suite, sources: list[SourceRecord], ask: Callable[[str], str | None]) -> str:
    own = [source for source in sources if source.suite == suite.name]
    folders = [Path(source.url) for source in own if not source.commit]
    try:
        why = next(filter(None, (_why_aside(source, suite, ask) for source in own)), "")
        return why or why_unmerged([*_files_of(suite), *folders], default_branch_by_commit())
    except UserError as error:
        return " ".join(str(error).split()).rstrip(".")


def _why_edited(sources: list[SourceRecord], taught_by: Sequence[SourceRecord]) -> str:
    """A folder outside git has no mainline, so the state that set the levels is its pin. CI has no edits in hand."""
    pins = {(it.suite, it.name): it.tree for it in taught_by if not os.environ.get("CI")}
    for source in sources:
        is_outside_git = not (source.commit or source.held_in)
        if is_outside_git and pins.get((source.suite, source.name), source.tree) != source.tree:
            return f"{source.name} is outside git, and has changed since it set the gate's levels"
    return ""


def _why_aside(source: SourceRecord, suite: Suite, ask: Callable[[str], str | None]) -> str:
    stated = suite.spec.sources[suite.spec.sources[source.name].like or source.name]
    if stated.working_tree and source.url == stated.url and source.commit and source.origin != "pull-request":
        if source.changes:
            return f"{source.changes[0]} has changes that are not committed"
        standing = Path(source.url), source.commit, default_branch_by_commit()
        return why_commit_unmerged(*standing) or why_behind(*standing)
    if source.origin == "pin" or _is_mainline(source, stated, ask):
        return ""
    return f"{source.name} is {source.ref or 'a working tree'}, which is neither its pin nor its default branch"


def _is_mainline(source: SourceRecord, stated: Source, ask: Callable[[str], str | None]) -> bool:
    """The branch that a suite itself follows is its pin."""
    if source.origin not in ("branch", "ref"):
        return False
    if source.commit == stated.commit or source.ref == stated.branch:
        return True
    branch = str(source.ref).removeprefix("refs/heads/")
    return source.origin == "branch" and (
        branch == stated.branch or branch == (default_branch_by_commit().get(source.commit) or ask(stated.url))
    )


def _files_of(suite: Suite) -> Iterator[Path]:
    yield from (suite.file.parent, suite.files, *suite.extended, *suite.requirements)
    readers = (Path(reader["name"]) for job in suite.spec.jobs.values() for reader in job.readers)
    yield from filter(None, (suite.code, *filter(Path.is_absolute, readers)))
