"""Adds runs to history: one as it closes, or many from their reports."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.history.baselines import RECENT
from rigrun.history.marks import marked
from rigrun.history.shards import whole_jobs
from rigrun.history.store import open_store, subject_of, was_tried
from rigrun.report.jobs import went_wrong
from rigrun.report.model import Report
from rigrun.results import JobResult, Run

_REPORTS_AT_ONCE = 50  # so that a run which closes meanwhile does not wait for a whole restoration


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
            store.add(run, whole_jobs(jobs))
    except UserError as error:
        return replace(run, unrecorded=str(error)), jobs
    return run, jobs


def restore(unread: Callable[[set[str]], Iterator[tuple[str, Report]]]) -> tuple[int, int]:
    """How many runs were added, and how many history then holds.

    `unread` is given the stamps of the reports that were restored before, and yields the others with theirs.
    """
    with open_store() as store:
        reports, held = unread(store.restored()), store.count_runs()
    added = set()
    while batch := list(islice(reports, _REPORTS_AT_ONCE)):
        with open_store(write=True) as store:
            for stamp, report in batch:
                added |= {run.id for run, jobs in runs_in(report) if store.add(run, jobs)}
                store.note_restored(stamp)
            held = store.count_runs()
    return len(added), held


def runs_in(report: Report) -> Iterator[tuple[Run, list[JobResult]]]:
    by_run = defaultdict(list)
    for job in report.jobs:
        by_run[job.run or (report.runs[0].id if len(report.runs) == 1 else "")].append(job)
    return ((run, whole_jobs(by_run[run.id])) for run in report.runs)
