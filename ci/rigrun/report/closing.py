"""A run's closing report."""

from collections.abc import Sequence
from pathlib import Path

from rigrun.results import JobResult, Run

from .collect import collect, scratch_in, spooling
from .jobs import add_job_cases, junit_sources, storable
from .model import Report
from .outputs import write_outputs
from .verdict import judge, only_set_up


def write_run_report(folder: Path, run: Run, jobs: Sequence[JobResult]) -> Report:
    jobs = [storable(job, run.rehearsal) for job in jobs]
    with scratch_in(folder) as scratch:
        tally, file_totals = collect(junit_sources(folder, jobs), scratch)
        with spooling(scratch / "jobs") as spool:
            add_job_cases(spool, jobs, file_totals)
        tally.absorb(spool.tally)
        report = judge(tally, jobs, [run], objections=only_set_up(run, jobs, tally.totals))
        write_outputs(report, tally.seconds, scratch, folder)
    return report
