"""The plan before a run, and the summary after it."""

from collections.abc import Sequence
from pathlib import Path

from rigrun.console.progress import Progress
from rigrun.console.text import REHEARSAL, say, short, span
from rigrun.node.wording import few, plural
from rigrun.plan.job import Job
from rigrun.report import Report
from rigrun.report.differences import difference_lines
from rigrun.report.wording import (
    bad_hardware_lines,
    baseline_lines,
    caveats,
    ccache_lines,
    device_use_lines,
    headline,
    jobs_by_image,
    quarantine_lines,
    source_lines,
)
from rigrun.results import JobResult, Provenance, Reason

_FAILURES_SHOWN = 50


def show_plan(jobs: Sequence[Job]) -> None:
    if any(job.rehearsal for job in jobs):
        say(REHEARSAL)
    for job in jobs:
        notes = [
            f"on {job.cluster or 'no cluster'}",
            f"for the runner {job.spec.runner}" if job.spec.runner else "",
            f"{job.spec.devices} devices" if job.spec.devices else "",
            f"within {span(job.timeout)}",
            "compared with its baseline" if job.baseline else "",
            "cached" if job.spec.cache else "",
            f"after {', '.join(need.partition('/')[2] for need in job.needs)}" if job.needs else "",
            f"skipped: {job.skip}" if job.skip else "",
        ]
        commands = "".join(f"\n    {line}" for line in job.spec.run.splitlines())
        say(f"{job.id}: {', '.join(filter(None, notes))}{commands}")
    say(f"{plural(len(jobs), 'job')}.")


def show_summary(report: Report, folder: Path, resume: str) -> None:
    wrong = [job for job in report.jobs if job.went_wrong and not job.quarantined]
    tried = [job for job in wrong if job.log or job.reason not in (Reason.BLOCKED, Reason.CANCELLED)]
    for job in tried[:_FAILURES_SHOWN]:
        say(_describe(job, folder))
    if len(tried) > _FAILURES_SHOWN:
        say(f"\n{len(tried) - _FAILURES_SHOWN} more jobs went wrong; the report has them all.")
    if len(wrong) > len(tried):
        say(f"\n{plural(len(wrong) - len(tried), 'job')} never started.")
    if quarantine := quarantine_lines(report):
        say("\n".join(["", *quarantine]))
    if facts := _facts(report):
        say("\n".join(["", *facts]))
    if report.bad_hardware:
        say("\n".join(["", *bad_hardware_lines(report)]))
    say("\n".join(["", headline(report), *caveats(report), *(() if wrong else report.why_not_ok)]))
    say(f"Report: {short(folder) / 'report.html'}")
    if wrong:
        say(f"Run what did not pass: {resume}")


def show_sources(provenance: Provenance, progress: Progress) -> None:
    for line in source_lines(provenance.sources):
        progress.show(line)


def _facts(report: Report) -> list[str]:
    left = [f"{job.suite}/{job.name}: {job.left_behind}" for job in report.jobs if job.left_behind]
    if len(left) > _FAILURES_SHOWN:
        left[_FAILURES_SHOWN:] = [f"{len(left) - _FAILURES_SHOWN} more jobs left files; the report has them all."]
    images = [f"Image {image}: {few(jobs)}" for image, jobs in jobs_by_image(report).items()]
    sources = source_lines(source for run in report.runs for source in run.provenance.sources)
    disturbed = [f"{job.suite}/{job.name} was disturbed: {job.disturbed}" for job in report.jobs if job.disturbed]
    if len(disturbed) > _FAILURES_SHOWN:
        disturbed[_FAILURES_SHOWN:] = [f"{len(disturbed) - _FAILURES_SHOWN} more were; the report has them all."]
    compared = [*baseline_lines(report.runs), *difference_lines(report.jobs)[:_FAILURES_SHOWN]]
    return [*left, *images, *sources, *compared, *disturbed, *ccache_lines(report), *device_use_lines(report)]


def _describe(job: JobResult, folder: Path) -> str:
    mark = f" ({job.mark})" if job.mark else ""
    lines = [f"\n{job.status.upper()} {job.suite}/{job.name}  {job.reason}: {job.message}{mark}"]
    lines += [f"  | {line}" for line in job.lines]
    if job.log:
        lines.append(f"  log:   {short(folder) / job.log}")
    if job.rerun:
        lines.append(f"  rerun: {job.rerun}")
    return "\n".join(lines)
