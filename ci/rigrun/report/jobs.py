"""How jobs count: as JUnit files to read, as cases of their own, and in run_stats.json."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from rigrun.judge.junit.outcomes import OWN
from rigrun.judge.junit.read import Totals
from rigrun.judge.junit.write import Case
from rigrun.results import JobResult

from .collect import Source, Spool
from .model import Place, hardware_label
from .quarantine import Cover, place_of
from .tally import Tally


def is_built_venv(job: JobResult) -> bool:
    """It is no evidence about what it was built for, so it counts nowhere."""
    return job.setup and job.status == "passed"


def storable(job: JobResult, rehearsal: bool) -> JobResult:
    """JSON has no NaN or infinity. The job's reason tells of them."""
    if rehearsal and not job.rehearsal:
        job = replace(job, rehearsal=True)
    if not (job.metrics or job.curves):
        return job
    metrics = {name: value for name, value in job.metrics.items() if math.isfinite(value)}
    curves = {name: [point for point in curve if math.isfinite(point[1])] for name, curve in job.curves.items()}
    return replace(job, metrics=metrics, curves=curves)


def junit_sources(folder: Path, jobs: Iterable[JobResult], cover: Cover) -> list[Source]:
    return [
        Source(folder / file, file, place_of(job), job.rehearsal, metrics=_metrics(job), cover=cover)
        for job in jobs
        for file in job.junit
    ]


def with_tests(jobs: Iterable[JobResult], tally: Tally) -> list[JobResult]:
    """Each job with the names of its tests that failed or were flaky."""
    failed: dict[tuple[str, str], list[str]] = defaultdict(list)
    flaky = failed.copy()
    for names, tests in ((failed, tally.failed), (flaky, tally.flaky)):
        for test in tests:
            names[test.place.suite, test.place.job].append(test.name)
    return [
        replace(
            job, failed_tests=dict.fromkeys(failed[job.suite, job.name]), flaky_tests=tuple(flaky[job.suite, job.name])
        )
        if job.junit
        else job
        for job in jobs
    ]


def add_job_cases(spool: Spool, jobs: Iterable[JobResult], file_totals: Iterable[Totals], cover: Cover) -> None:
    """A job is a case of its own when it has no other, or when it went wrong and its cases do not show that."""
    totals_of_next_file = iter(file_totals)
    cases: dict[tuple[str, str, bool], list[Case]] = {}
    for job in jobs:
        totals = sum([next(totals_of_next_file) for _ in job.junit], Totals()) if job.junit else None
        if is_built_venv(job):
            continue
        if not totals or (job.went_wrong and not totals.wrong):
            cases.setdefault((job.suite, hardware_label(job), job.rehearsal), []).append(_case(job))
    for (suite, hardware, rehearsal), group in cases.items():
        spool.add_cases(group, Place(suite, hardware), rehearsal, cover)


def _case(job: JobResult) -> Case:
    flaky = job.flaky and job.status == "passed"
    message = job.message or (f"passed on attempt {job.attempts}" if flaky else job.reason or "")
    kind = OWN + (job.reason or job.status)
    return Case(job.name, job.suite, job.status, message, "\n".join(job.lines), job.seconds, kind, flaky, _metrics(job))


def _metrics(job: JobResult) -> dict[str, str]:
    return {name: str(value) for name, value in job.metrics.items()}


def run_stats(jobs: Sequence[JobResult]) -> dict[str, dict[str, int]]:
    stats: dict[str, dict[str, int]] = {}
    for job in jobs:
        if job.status != "skipped" and not is_built_venv(job):
            counts = stats.setdefault(hardware_label(job), {"n_success": 0, "total": 0})
            counts["n_success"] += job.status == "passed"
            counts["total"] += 1
    return dict(sorted(stats.items()))
