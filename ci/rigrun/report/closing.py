"""A run's closing report."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rigrun.judge.quarantine import with_cover
from rigrun.results import JobResult, Run

from .collect import collect, scratch_in, spooling
from .jobs import add_job_cases, junit_sources, storable, with_tests
from .model import Report
from .outputs import write_outputs
from .quarantine import Cover, Streak
from .verdict import judge

Recorder = Callable[[Run, list[JobResult]], tuple[Run, list[JobResult]]]


def write_run_report(
    folder: Path, run: Run, jobs: Sequence[JobResult], record: Recorder | None = None, streak: Streak | None = None
) -> Report:
    """`record` puts the run in history, and returns it with what history has to say."""
    jobs = [storable(job, run.rehearsal) for job in jobs]
    cover = Cover.of(run.quarantine, jobs)
    jobs = [with_cover(job, cover.entries) for job in jobs] if run.quarantine else jobs
    with scratch_in(folder) as scratch:
        tally, file_totals = collect(junit_sources(folder, jobs, cover), scratch)
        jobs = with_tests(jobs, tally)
        if record:
            run, jobs = record(run, jobs)
        with spooling(scratch / "jobs") as spool:
            add_job_cases(spool, jobs, file_totals, cover)
        tally.absorb(spool.tally)
        report = judge(tally, jobs, [run], tally.quarantine.outcomes(run.quarantine, jobs, streak))
        write_outputs(report, tally.seconds, scratch, folder)
    return report
