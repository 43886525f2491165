"""Adds runs to history: one as it closes, or many from their reports."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from msgspec.structs import asdict, replace

from rigrun.errors import UserError
from rigrun.history.baselines import RECENT
from rigrun.history.entry import subject_of, was_tried
from rigrun.history.marks import marked
from rigrun.history.shards import whole_jobs
from rigrun.history.store import RecordedRun, Store, open_store
from rigrun.judge.junit.write import xml_text
from rigrun.report.jobs import is_built_venv
from rigrun.report.model import UNKNOWN_HARDWARE, Report, hardware_label
from rigrun.results import JobResult, Run

_REPORTS_AT_ONCE = 50  # so that a run which closes meanwhile does not wait for a whole restoration


def record(run: Run, jobs: list[JobResult]) -> tuple[Run, list[JobResult]]:
    """Returns the jobs with their failures marked. What goes wrong here is told in the run, and never raised."""
    try:
        with open_store(write=True) as store:
            jobs = [
                marked(job, store.entries(subject_of(job), RECENT, but=run.id))
                if job.went_wrong and was_tried(job)
                else job
                for job in jobs
            ]
            store.add(run, whole_jobs(jobs))
    except UserError as error:
        return replace(run, unrecorded=str(error)), jobs
    return run, jobs


def note_verdict(report: Report, folder: Path) -> None:
    """Of a run that was recorded as it closed. If this fails, its verdict follows from its jobs."""
    if not report.runs[0].unrecorded:
        with contextlib.suppress(UserError), open_store(write=True) as store:
            store.note_report(_recorded(report.runs[0], report.jobs, report.ok, str(folder.resolve())))


def add_report(store: Store, report: Report, folder: str) -> set[str]:
    """Returns the runs that are new. A merged report has no verdict for each, and replaces no run's own."""
    added = set()
    is_own = not report.is_merged
    for run, jobs in runs_in(report):
        if store.add(run, whole_jobs(jobs)):
            added.add(run.id)
        if is_own or run.id in added:
            store.note_report(_recorded(run, jobs, report.ok if is_own else None, folder))
    return added


def _recorded(run: Run, jobs: list[JobResult], ok: bool | None, folder: str) -> RecordedRun:
    """A run that is not ok is red somewhere, even if no job is to blame."""
    counted = [job for job in jobs if job.status != "skipped" and not is_built_venv(job)]
    places = {(job.suite, hardware_label(job)) for job in counted}
    red = {(job.suite, hardware_label(job)) for job in counted if job.went_wrong and not (ok or job.quarantined)}
    if not (ok or red):
        red = places = places or {(suite, UNKNOWN_HARDWARE) for suite in run.suites}
    parts = tuple((*place, place in red) for place in sorted(places))
    page = str(PurePosixPath(xml_text(folder), "report.html"))
    return RecordedRun(**asdict(run), ok=ok, parts=parts, page=page)


def restore(unread: Callable[[set[str]], Iterator[tuple[str, str, Report]]]) -> tuple[int, int]:
    """How many runs were added, and how many history then holds.

    `unread` is given the stamps of the reports that were restored before, and yields the others, with
    their stamps and folders.
    """
    with open_store() as store:
        reports, held = unread(store.restored()), store.count_runs()
    added = set()
    while batch := list(islice(reports, _REPORTS_AT_ONCE)):
        with open_store(write=True) as store:
            for stamp, folder, report in batch:
                added |= add_report(store, report, folder)
                store.note_restored(stamp)
            held = store.count_runs()
    return len(added), held


def runs_in(report: Report) -> Iterator[tuple[Run, list[JobResult]]]:
    by_run = defaultdict(list)
    for job in report.jobs:
        by_run[job.run or (report.runs[0].id if len(report.runs) == 1 else "")].append(job)
    return ((run, whole_jobs(by_run[run.id])) for run in report.runs)
