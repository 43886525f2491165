"""One report from many: loose JUnit files, and the folders of runs."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.judge.junit.outcomes import OWN
from rigrun.judge.junit.write import Case, xml_text
from rigrun.judge.quarantine import with_cover
from rigrun.results import JobResult, KnownBad

from .collect import Source, collect, scratch_in, spooling
from .inputs import find_inputs
from .jobs import is_built_venv
from .model import FileProblem, Place, Report, read_report
from .outputs import write_outputs
from .quarantine import Cover
from .verdict import judge


def merge_reports(
    patterns: Sequence[str],
    out: Path,
    min_rate: float | None = None,
    expect: Sequence[str] = (),
    quarantine: Sequence[KnownBad] = (),
) -> Report:
    """A run also keeps the quarantine that it had, for as long as that is in force."""
    inputs = find_inputs(patterns, out)
    reports, unfinished = _read_reports(inputs.folders)
    cover, jobs, entries = Cover.of(quarantine), [], [*quarantine]
    sources = [Source(file, _shown(file), cover=cover) for file in inputs.files]
    for folder, part in reports.items():
        entries += (kept := _kept_quarantine(part))
        cover = Cover.of(dict.fromkeys([*quarantine, *kept]), part.jobs)
        sources.append(Source(folder / "junit.xml", _shown(folder / "junit.xml"), expected=part.totals, cover=cover))
        jobs += [_relocated(with_cover(job, cover.entries), folder, out) for job in part.jobs]
    runs = [run for part in reports.values() for run in part.runs]
    objections = [f"{_shown(folder)}: {why}" for folder, part in reports.items() for why in _objections(part)]
    with scratch_in(out) as scratch:
        tally, _ = collect(sources, scratch)
        for folder, part in reports.items():
            tally.unreadable += [replace(item, file=_shown(folder / item.file)) for item in part.unreadable]
        present = {suite for suite, _ in tally.cells} | {suite for run in runs for suite in run.suites}
        with spooling(scratch / "missing") as spool:
            for problem in [*inputs.unmatched, *unfinished]:
                spool.add_unreadable(problem)
            for suite in sorted(set(expect) - present):
                message = f"No finished run of {suite} is among the inputs. {suggest(suite, present) * bool(present)}"
                spool.add_cases([Case(suite, "", "errored", message, kind=OWN + "missing")], Place(suite), False)
                objections.append(f"The expected suite {suite} is missing.")
        tally.absorb(spool.tally)
        report = judge(tally, jobs, runs, tally.quarantine.outcomes(entries, jobs, None), min_rate, objections)
        write_outputs(report, tally.seconds, scratch, out)
    return report


def _read_reports(folders: list[Path]) -> tuple[dict[Path, Report], list[FileProblem]]:
    """A run that was downloaded twice counts once."""
    reports: dict[Path, Report] = {}
    problems = []
    for folder in folders:
        try:
            report = read_report(folder)
        except UserError as error:
            finished = os.path.lexists(folder / "report.json")
            reason = (
                f"has a broken report: {error}" if finished else "is a run that did not finish: it has no report.json"
            )
            problems.append(FileProblem(_shown(folder), reason))
        else:
            if not report.runs or report not in reports.values():
                reports[folder] = report
    return reports, problems


def _kept_quarantine(part: Report) -> list[KnownBad]:
    """In a merge of merges, one run's entries must not reach another's failures."""
    return [
        entry for run in part.runs[:1] for entry in run.quarantine if all(entry in it.quarantine for it in part.runs)
    ]


def _objections(part: Report) -> list[str]:
    """A run that proved nothing is not rescued by the runs beside it."""
    if not (part.ok or part.totals.wrong):
        return part.why_not_ok
    # Release 0.1 counted a venv as a passed case.
    venvs, has_passes = sum(map(is_built_venv, part.jobs)), any(job.tests for job in part.jobs)
    has_passes |= sum(job.status == "passed" for job in part.jobs) > venvs
    is_empty = not (part.ok or has_passes) and 0 < part.totals.passed <= venvs
    return ["Nothing passed but set-up steps."] if is_empty else []


def _relocated(job: JobResult, folder: Path, out: Path) -> JobResult:
    """With paths that lead from the merged report to the run's files."""
    prefix = xml_text(os.path.relpath(folder, out.resolve())) + "/"
    junit = tuple(prefix + file for file in job.junit)
    return replace(job, log=job.log and prefix + job.log, files=job.files and prefix + job.files, junit=junit)


def _shown(path: Path) -> str:
    return xml_text(str(path).removeprefix(os.getcwd() + os.sep))  # noqa: PTH109
