"""Phrases that the console, Markdown and the verdict share."""

from collections.abc import Sequence

from msgspec.structs import asdict

from rigrun.results import GATED_FROM, Check, JobResult, Run

from .model import Report


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def few(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (" and others" if len(names) > 3 else "")


def percent(rate: float | None) -> str:
    """Only a perfect rate reads as 100%."""
    if rate is None:
        return "n/a"
    return "100%" if rate == 1 else f"{min(rate * 100, 99.99):.2f}%"


def headline(report: Report) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in asdict(report.totals).items() if count)
    verdict = ("OK" if report.ok else "NOT OK") + " (rehearsal)" * report.rehearsal
    return f"{verdict}: success rate {percent(report.success_rate)}, {counts or 'no tests'}"


def caveats(report: Report) -> list[str]:
    """What a reader must know before taking the verdict for that of whole suites, as pinned, on their hardware."""
    notes = []
    if report.rehearsal:
        part = "This is a rehearsal" if all(run.rehearsal for run in report.runs) else "This includes a rehearsal"
        notes.append(f"{part}: small jobs on a CPU, which say nothing about the hardware.")
    notes += [f"{', '.join(run.suites)} ran with {options}" for run in report.runs if (options := _options(run))]
    if report.ok and report.totals.wrong:
        notes.append(f"The minimum rate excuses {plural(report.totals.wrong, 'failed test')}.")
    if waiting := [f"{name} of {job.name} has {check.runs}" for job, name, check in not_gated(report)]:
        count = plural(len(waiting), "metric")
        notes.append(f"{count} not gated yet, which takes {GATED_FROM} earlier runs: {few(waiting)}.")
    return notes + [f"Run {run.id} is not recorded, as {run.unrecorded}" for run in report.runs if run.unrecorded]


def not_gated(report: Report) -> list[tuple[JobResult, str, Check]]:
    return [(job, name, check) for job in report.jobs for name, check in job.checks.items() if check.level is None]


def _options(run: Run) -> str:
    selection = run.selection
    only = [f"--only {pattern}" for pattern in selection.only]
    sources = [f"--source {name}={value}" for name, value in selection.sources.items()]
    return " ".join([*only, *sources, *["--install-only"] * selection.install_only, *selection.arguments])
