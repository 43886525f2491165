"""Calls a site's deploy hook for a tag, given the evidence that its commit is good."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rigrun.console.text import say
from rigrun.errors import UserError, suggest
from rigrun.execute.hooks import call_hook
from rigrun.hosts.host import Host
from rigrun.load.catalog import suite_file
from rigrun.load.cluster import clusters_file, find_cluster, load_clusters
from rigrun.load.loader import load_suite
from rigrun.load.suite import Source, Suite
from rigrun.node.wording import some
from rigrun.report import Report, read_report
from rigrun.results import Run, SourceRecord
from rigrun.stage.git import try_git
from rigrun.stage.mirror import Mirror


def deploy(tag: str, name: str, folders: Sequence[Path], expect: Sequence[str], source: str | None, dry: bool) -> bool:
    cluster = find_cluster(name, load_clusters())
    if not cluster.deploy:
        raise UserError(f"cluster '{name}' has no 'deploy' command in {clusters_file()}.")
    if tag.startswith("-") or try_git(Path(), "check-ref-format", f"refs/tags/{tag}").status:
        raise UserError(f"'{tag}' cannot be the name of a tag.")
    reports = {folder: read_report(folder) for folder in folders}
    runs = [run for report in reports.values() for run in report.runs]
    objections = [f"{folder}: {why}" for folder, report in reports.items() for why in _against_report(report)]
    objections += [
        f"no run of {suite} is among the reports" for suite in expect if all(suite not in r.suites for r in runs)
    ]
    _refuse(tag, objections)
    suites = {suite: load_suite(suite, suite_file(suite)) for run in runs for suite in run.suites}
    tested = {name: tagged for name, suite in suites.items() if (tagged := _tested_source(suite, source))}
    if not tested:
        known = suggest(source or "", {name for suite in suites.values() for name in _repositories(suite)})
        raise UserError(f"no suite of these runs has a repository {source or 'to tag'}. {known}")
    urls = {suites[suite].spec.sources[tagged].url for suite, tagged in tested.items()}
    if len(commits := {Mirror(url).fetch(f"refs/tags/{tag}") for url in urls}) > 1:
        raise UserError(f"{tag} is a different commit in each suite's source. Choose one with --source.")
    commit = commits.pop()
    parts = [(run, suites[suite], tested.get(suite)) for run in runs for suite in run.suites]
    _refuse(tag, [why for part in parts for why in _against_sources(*part, commit)])
    say(f"{tag} is {commit}, which passed {', '.join(suites)}.")
    if skipped := [job.name for report in reports.values() for job in report.jobs if job.status == "skipped"]:
        say(f"Skipped, as their suites say: {some(skipped)}.")
    if dry:
        return True
    status, output = call_hook(Host(name, cluster), cluster.deploy, {"TAG": tag, "COMMIT": commit})
    ending = f"The deploy command of '{name}' exited with status {status}." if status else f"Deployed {tag}."
    say(output + ending)
    return not status


def _refuse(tag: str, objections: list[str]) -> None:
    if objections:
        raise UserError("\n  ".join([f"{tag} is not deployed:", *objections]))


def _against_report(report: Report) -> Iterator[str]:
    if not report.ok or report.totals.wrong > report.quarantined:
        yield f"it did not pass. {' '.join(report.why_not_ok) or 'A minimum rate excused failed tests.'}"
    if report.rehearsal:
        yield "it is a rehearsal, and no run on hardware"
    if not report.runs:
        yield "it holds no run of a suite, so nothing says which commit was tested"
    for run in report.runs:
        if not (run.selection.is_whole and run.ended):
            yield f"run {run.id} is not a complete one: it ran only a selection of its jobs"


def _repositories(suite: Suite) -> list[str]:
    return [name for name, source in suite.spec.sources.items() if source.url]


def _tested_source(suite: Suite, asked: str | None) -> str | None:
    """None for a suite that does not have the tag's repository. It must only have passed."""
    ci, coverage, repositories = suite.spec.ci, suite.spec.coverage, _repositories(suite)
    choices = [asked] if asked else [ci and ci.source, coverage and coverage.source, *repositories]
    return next((name for choice in choices for name in repositories if name == choice), None)


def _against_sources(run: Run, suite: Suite, tested: str | None, commit: str) -> Iterator[str]:
    records = {record.name: record for record in run.provenance.sources if record.suite == suite.name}
    family = {name for name, source in suite.spec.sources.items() if tested and tested in (name, source.like)}
    if tested and not family & records.keys():
        yield f"run {run.id} of {suite.name} did not use the source '{tested}'"
    for name, record in records.items():
        source = suite.spec.sources.get(name)
        if record.changes:
            yield f"run {run.id} tested '{name}' with local changes, such as {record.changes[0]}"
        elif name in family and record.commit != commit:
            yield f"run {run.id} tested '{name}' at {record.commit}, but the tag is {commit}"
        elif name not in family and name in run.selection.sources and not (source and _as_declared(record, source)):
            yield f"run {run.id} replaced '{name}' with {run.selection.sources[name]}"


def _as_declared(record: SourceRecord, source: Source) -> bool:
    if not (source.commit or source.branch):
        return record.origin == "pin"
    return record.commit == source.commit if source.commit else record.ref == source.branch
