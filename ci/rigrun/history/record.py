"""Adds runs to history: one as it closes, or many from their reports."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.history.marks import marked
from rigrun.history.recall import RECENT
from rigrun.history.store import open_store, subject_of, was_tried
from rigrun.report.jobs import went_wrong
from rigrun.report.model import Report
from rigrun.results import JobResult, Run

_RUNS_AT_ONCE = 50  # so that a run which closes meanwhile does not wait for a whole restoration


def record(run: Run, jobs: list[JobResult]) -> tuple[Run, list[JobResult]]:
    """Returns the jobs with their failures marked. What goes wrong here is told in the run, and never raised."""
    try:
        with open_store(write=True) as store:
            jobs = [
                marked(job, store.entries(subject_of(job), RECENT, but=run.id))
                if went_wrong(job) and was_tried(job)
                else job
                for job in jobs
            ]
            store.add(run, jobs)
    except UserError as error:
        return replace(run, unrecorded=str(error)), jobs
    return run, jobs


def restore(reports: Iterable[Report]) -> tuple[int, int]:
    """How many runs were found, and how many of them history lacked."""
    found, added = set(), set()
    runs = (run for report in reports for run in runs_in(report))
    while batch := list(islice(runs, _RUNS_AT_ONCE)):
        with open_store(write=True) as store:
            added |= {run.id for run, jobs in batch if store.add(run, jobs)}
        found |= {run.id for run, _ in batch}
    return len(found), len(added)


def runs_in(report: Report) -> Iterator[tuple[Run, list[JobResult]]]:
    by_run = defaultdict(list)
    for job in report.jobs:
        by_run[job.run or (report.runs[0].id if len(report.runs) == 1 else "")].append(job)
    return ((run, by_run[run.id]) for run in report.runs)
