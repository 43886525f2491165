"""Phrases that the console, Markdown and the verdict share."""

import shlex
from collections.abc import Iterable, Iterator

from msgspec.structs import asdict

from rigrun.node.wording import few, plural
from rigrun.results import GATED_FROM, Check, Checkout, JobResult, Run, SourceRecord

from .devices import (
    HOUR,
    device_hours,
    exclude_lines,
    hours,
    how_to_exclude,
    idle_seconds,
    most_wasteful,
    name_hardware,
)
from .differences import differences_of
from .model import Quarantined, Report

_WASTEFUL_NAMED = 3


def percent(rate: float | None) -> str:
    """Only a perfect rate reads as 100%."""
    if rate is None:
        return "n/a"
    return "100%" if rate == 1 else f"{min(rate * 100, 99.99):.2f}%"


def headline(report: Report) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in asdict(report.totals).items() if count)
    counts += f" ({report.quarantined:,} quarantined)" * bool(report.quarantined)
    verdict = ("OK" if report.ok else "NOT OK") + " (rehearsal)" * report.rehearsal
    return f"{verdict}: success rate {percent(report.success_rate)}, {counts or 'no tests'}"


def caveats(report: Report) -> list[str]:
    """What a reader must know before taking the verdict for that of whole suites, as pinned, on their hardware."""
    notes = []
    if report.rehearsal:
        part = "This is a rehearsal" if all(run.rehearsal for run in report.runs) else "This includes a rehearsal"
        notes.append(f"{part}: small jobs on a CPU, which say nothing about the hardware.")
    notes += [f"{', '.join(run.suites)} ran with {options}" for run in report.runs if (options := _options(run))]
    if report.ok and (excused := report.totals.wrong - report.quarantined):
        notes.append(f"The minimum rate excuses {plural(excused, 'failed test')}.")
    if waiting := [f"{name} of {job.name} has {check.runs}" for job, name, check in not_gated(report)]:
        count = plural(len(waiting), "metric")
        notes.append(f"{count} not gated yet, which takes {GATED_FROM} earlier runs: {few(waiting)}.")
    if unclear := [
        f"{name} of {job.name}" for job, name, it in differences_of(report.jobs) if it.verdict == "inconclusive"
    ]:
        notes.append(f"The comparison of {plural(len(unclear), 'metric')} is inconclusive: {few(unclear)}.")
    gated = {(job.run, job.suite) for job in report.jobs if job.checks or job.test_count}
    notes += [
        f"History learns no baseline from this run of {suite}, as {why}."
        for run in report.runs
        for suite, why in (run.provenance.off_mainline or {}).items()
        if (run.id, suite) in gated and not run.for_pull_request
    ]
    return notes + [f"Run {run.id} is not recorded, as {run.unrecorded}" for run in report.runs if run.unrecorded]


def quarantine_rows(report: Report) -> list[tuple[str, str, str, str]]:
    """What each entry names, how that fared, its reason and its last day. Entries for other suites are left out."""
    return [
        (" in ".join(filter(None, [it.test, it.job and f"job {it.job}"])), _fared(it), it.reason, it.until)
        for it in report.quarantine
        if it.state != "not run"
    ]


def _fared(entry: Quarantined) -> str:
    if entry.state == "expired":
        return "expired, so it excuses nothing"
    if entry.state == "passing":
        return f"has been passing for {plural(entry.passing_runs, 'run')}, so its entry may go"
    failed = f"{entry.failed:,} failed, {entry.passed:,} passed"
    return f"{failed}: {few([test.name for test in entry.tests])}" if entry.tests else "is flaky, or could not be run"


def quarantine_lines(report: Report) -> list[str]:
    lines = [f"  {name} ({reason}; until {until}): {fared}" for name, fared, reason, until in quarantine_rows(report)]
    return lines and ["Quarantine:", *lines]


def bad_hardware_lines(report: Report) -> list[str]:
    lines = []
    for cluster, line in exclude_lines(report.bad_hardware).items():
        own = (bad for bad in report.bad_hardware if bad.cluster == cluster)
        lines += [f"Bad hardware: {name_hardware(bad.host, bad.device)}: {bad.why}" for bad in own]
        lines.append(f"  {how_to_exclude(cluster)}  {line}")
    return lines


def ccache_lines(report: Report) -> list[str]:
    counts = [job.ccache for job in report.jobs if job.ccache]
    hits, total = sum(it.hits for it in counts), sum(it.hits + it.misses for it in counts)
    return (
        [f"ccache: {hits:,} of {plural(total, 'compilation')} reused ({hits / total:.0%} hit rate)."] if total else []
    )


def device_use_lines(report: Report) -> list[str]:
    wasteful = [
        f"  {job.suite}/{job.name} left {hours(idle_seconds(job) / HOUR)} idle "
        f"({job.used_seconds / job.sampled_seconds:.0%} used)"
        for job in most_wasteful(report.jobs)[:_WASTEFUL_NAMED]
    ]
    return [total, *wasteful] if (total := device_hours(report.jobs)) else []


def source_lines(sources: Iterable[SourceRecord]) -> list[str]:
    """What was tested, and what a user may wrongly think was. Suites that share a source share its lines."""
    return list(dict.fromkeys(line for source in sources for line in _describe_source(source)))


def baseline_lines(runs: Iterable[Run]) -> list[str]:
    sources = (source for run in runs for source in run.provenance.baseline)
    return list(dict.fromkeys(line for source in sources for line in _describe_source(source, "Baseline")))


def _describe_source(source: SourceRecord, title: str = "Source") -> Iterator[str]:
    if source.held_in:
        state = f"{_state(source.held_in.commit, source.held_in.changed)} (the folder {source.url})"
    elif not source.commit:
        state = f"the folder {source.url}, which git does not track"
    elif source.origin == "working-tree":
        state = f"{_state(source.commit, len(source.changes))} (the working tree {source.url})"
    elif source.base:
        state = f"{source.commit} ({source.head} merged with {source.base})"
    else:
        state = f"{source.commit} ({source.ref or 'its pin'})"
    yield f"{title} {source.name}: {state}" + f"; mounts are left out: {few(source.mounts)}" * bool(source.mounts)
    if source.untested:
        yield _describe_untested(source.name, source.untested)


def _describe_untested(name: str, tree: Checkout) -> str:
    return (
        f"The working tree that you are in differs from {name}: it is at {_state(tree.commit, tree.changed)}. "
        f"To test it, add --source {shlex.quote(f'{name}={tree.folder}')}"
    )


def _state(commit: str | None, changed: int) -> str:
    return (commit or "no commit") + f" with {plural(changed, 'changed file')}" * bool(changed)


def jobs_by_image(report: Report) -> dict[str, list[str]]:
    """An image that no registry serves has no digest, and goes by its id."""
    names: dict[str, list[str]] = {}
    for job in report.jobs:
        if image := job.image_digest or job.image_id:
            names.setdefault(image, []).append(job.name)
    return names


def not_gated(report: Report) -> list[tuple[JobResult, str, Check]]:
    return [(job, name, check) for job in report.jobs for name, check in job.checks.items() if check.level is None]


def _options(run: Run) -> str:
    selection = run.selection
    only = [f"--only {pattern}" for pattern in selection.only]
    sources = [f"--source {name}={value}" for name, value in selection.sources.items()]
    against = [f"--against {selection.against}"] if selection.against else []
    switches = [*["--install-only"] * selection.install_only, *["--last-failed"] * selection.last_failed]
    words = [*only, *sources, *against, *switches, *selection.arguments]
    return " ".join([*(words or ["--fail-fast"]), "(a partial run)"] if selection.partial else words)
