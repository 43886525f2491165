"""Ends a run, from its journal alone: the same way after its last job, a signal, or `invoke cancel`."""

import contextlib
import functools
import itertools
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from rigrun.background import in_parallel
from rigrun.errors import UserError
from rigrun.execute.attempt import AttemptResult
from rigrun.execute.fetch import collect_stopped
from rigrun.execute.lifecycle import RunOnHost
from rigrun.history.gate import suspected_regression, unless_ungated
from rigrun.history.record import note_verdict, record
from rigrun.history.streaks import passing_streak
from rigrun.load.code import find_function
from rigrun.report import Report, write_run_report
from rigrun.results import JobResult, Problem, Reason, Run
from rigrun.run.events import Closed, Judged
from rigrun.run.journal import Journal
from rigrun.run.judging import examine, judge_attempt
from rigrun.run.notify import notify
from rigrun.run.remembering import remember
from rigrun.run.state import State

LONGEST_STOP = 60.0  # seconds that a scheduler gets to empty its queue, unless a signal leaves less time
_READER_SECONDS = 5  # a run that is being stopped does not wait for a reader that hangs


def abort_run(journal: Journal, places: Mapping[str, RunOnHost], why: Problem, timeout: float = 5) -> list[str]:
    """Stops every job, keeps the verdict of any that ended by itself, and gives the others `why`.

    After a signal there is little time for results to come back. Returns what could not be stopped.
    """
    state = journal.state
    leftovers = []

    def stop(name: str) -> list[AttemptResult]:
        leftovers.extend(try_to_stop([places[name]], min(timeout, LONGEST_STOP)))
        unfinished = [
            (state.jobs[job], attempt) for job, attempt in state.open.items() if state.jobs[job].cluster == name
        ]
        return collect_stopped(places[name], unfinished, journal.folder, state.secrets[name], timeout)

    stopped = in_parallel(stop, places)
    journal.make_room()
    for ended in itertools.chain.from_iterable(stopped):
        result = judge_attempt(journal, ended, examine(journal, ended, _READER_SECONDS))
        if result.reason in (Reason.CANCELLED, Reason.LOST, Reason.READER):
            result = replace(result, reason=why.reason, message=why.message)
        elif suspicion := suspected_regression(result):
            message = f"{why.message} before it could confirm that {suspicion}"
            result = replace(result, status="errored", flaky=False, reason=why.reason, message=message)
        journal.record(Judged(job=ended.attempt.job, result=result, is_collected=ended.is_collected))
    for job in state.planned.jobs:
        if job.id not in state.results:
            result = replace(state.blank_result(job), reason=why.reason, message=why.message)
            journal.record(Judged(job=job.id, result=result))
    return leftovers


def try_to_stop(places: Sequence[RunOnHost], patience: float = 5) -> list[str]:
    """Says what is left, and how to try again."""

    def stop(place: RunOnHost) -> str:
        try:
            place.stop(patience)
        except UserError as error:
            return f"{error}. To try again: invoke cancel --cluster {place.host.name} --run {place.id}"
        return ""

    return list(filter(None, in_parallel(stop, places)))


def close(journal: Journal, ended: float | None = None) -> Report:
    state = journal.state
    journal.make_room()
    results = [unless_ungated(state.results[job.id], job.id, state.planned.history) for job in state.planned.jobs]
    ended, bad = ended or time.time(), state.hardware.bad()
    results = [
        replace(result, flaky=False) if result.flaky and state.hardware.failed_only_on(job.id, bad) else result
        for job, result in zip(state.planned.jobs, results, strict=True)
    ]
    provenance = replace(state.run.provenance, packages=_packages(journal.folder, results))
    run = replace(state.run, ended=ended, provenance=provenance, bad_hardware=bad)
    if state.planned.request.fail_fast and any(it.reason in (Reason.CANCELLED, Reason.INCOMPLETE) for it in results):
        run = replace(run, selection=replace(run.selection, partial=True))
    if any(job.measuring for job in state.planned.jobs):
        from rigrun.run.coverage.closing import gate_run

        results += gate_run(journal.folder, state)
    results += _write_closing_files(journal.folder, state, run, results)
    if state.planned.request.history:
        remember(journal.folder, state, results)
    recorder, streak = record if state.planned.request.history else None, functools.partial(passing_streak, run.id)
    report = write_run_report(journal.folder, run, results, recorder, streak)
    if recorder:
        note_verdict(report, journal.folder)
    journal.record(Closed(time=ended))
    notify(state.planned.notices, report, journal.folder, state.planned.request.cluster)
    return report


def _packages(folder: Path, results: list[JobResult]) -> dict[str, dict[str, str]]:
    packages = {}
    for result in results:
        if result.setup and result.files:
            with contextlib.suppress(OSError, msgspec.DecodeError):
                listed = (folder / result.files / "packages.json").read_bytes()
                packages[f"{result.suite}/{result.name}"] = msgspec.json.decode(listed, type=dict[str, str])
    return packages


def _write_closing_files(folder: Path, state: State, run: Run, results: list[JobResult]) -> list[JobResult]:
    """Calls each suite's `finish`. One that fails is reported as a job that errored."""
    failures = []
    for suite, code in state.planned.code.items():
        own = [result for result in results if result.suite == suite]
        try:
            if own and not run.selection.install_only and (finish := find_function(Path(code), "finish")):
                finish(folder, run, own)
        except UserError as error:
            blank = JobResult(suite=suite, name="finish", status="errored", reason=Reason.FINISH, message=str(error))
            failures.append(replace(blank, hardware=own[0].hardware, rehearsal=own[0].rehearsal))
    return failures
