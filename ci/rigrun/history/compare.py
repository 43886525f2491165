"""Two runs side by side: what differs in their results, and in what they ran."""

from collections.abc import Mapping
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from rigrun.errors import UserError, suggest
from rigrun.history.entry import Entry, Subject, entry_of, subject_of, was_tried
from rigrun.history.record import runs_in
from rigrun.history.store import open_store
from rigrun.report.model import read_report
from rigrun.results import Run

T = TypeVar("T")
Recorded = tuple[Run, dict[Subject, Entry]]


class Change(Struct, Generic[T], frozen=True):
    name: str
    before: T | None  # None: that run has no such thing
    after: T | None


class Comparison(Struct, frozen=True):
    before: str
    after: str
    jobs: list[Change[str]]
    tests: list[Change[str]]
    metrics: list[Change[float]]
    sources: list[Change[str]]
    packages: list[Change[str]]
    hosts: list[Change[str]]


def find_runs(name: str) -> list[Recorded]:
    """By a report's folder, which may hold several, or by an id in history."""
    if Path(name).exists():
        report = read_report(Path(name))
        return [
            (run, {subject_of(job): entry_of(run, job) for job in filter(was_tried, jobs)})
            for run, jobs in runs_in(report)
        ]
    with open_store() as store:
        if found := store.run(name):
            return [found]
        latest = [run.id for run in store.latest_runs((), 20)]
    raise UserError(f"'{name}' is neither a run's folder nor the id of a run in history. {suggest(name, latest)}")


def compare(before: str, after: str) -> Comparison:
    (old_run, old), (new_run, new) = _one_run(before), _one_run(after)
    jobs = _by_name(old), _by_name(new)
    both = jobs[0].keys() & jobs[1].keys()
    shared = [{name: entry for name, entry in side.items() if name in both} for side in jobs]
    return Comparison(
        old_run.id,
        new_run.id,
        _differing(*({name: entry.reason or entry.status for name, entry in side.items()} for side in jobs)),
        _differing(*map(_tests, shared)),
        _differing(*map(_metrics, shared)),
        _differing(_sources(old_run), _sources(new_run)),
        _differing(_packages(old_run), _packages(new_run)),
        _differing(_hosts(old_run), _hosts(new_run)),
    )


def _one_run(name: str) -> Recorded:
    if len(found := find_runs(name)) != 1:
        raise UserError(f"the report in {name} is of {len(found)} runs. Name one run, by its folder or id.")
    return found[0]


def _differing(before: Mapping[str, T], after: Mapping[str, T]) -> list[Change[T]]:
    names = sorted({*before, *after})
    return [Change(name, before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)]


def _by_name(entries: Mapping[Subject, Entry]) -> dict[str, Entry]:
    """Without the hardware, so that two kinds can be compared."""
    return {f"{subject.suite}/{subject.job}": entry for subject, entry in entries.items()}


def _tests(jobs: Mapping[str, Entry]) -> dict[str, str]:
    flaky = {f"{job} {test}": "flaky" for job, entry in jobs.items() for test in entry.flaky_tests}
    return flaky | {f"{job} {test}": "failed" for job, entry in jobs.items() for test in entry.failed_tests}


def _metrics(jobs: Mapping[str, Entry]) -> dict[str, float]:
    return {f"{job} {name}": value for job, entry in jobs.items() for name, value in entry.metrics.items()}


def _sources(run: Run) -> dict[str, str]:
    return {
        f"{source.suite}/{source.name}": source.commit
        if source.commit and not source.changes
        else f"tree {source.tree}"
        for source in run.provenance.sources
    }


def _packages(run: Run) -> dict[str, str]:
    venvs = run.provenance.packages
    return {f"{venv} {name}": version for venv, versions in venvs.items() for name, version in versions.items()}


def _hosts(run: Run) -> dict[str, str]:
    hosts = {host.cluster: f"{host.hardware}, {host.system}" for host in run.provenance.hosts}
    return hosts | {"(rigrun)": run.provenance.rigrun}
