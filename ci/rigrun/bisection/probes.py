"""A probe is an ordinary run at one commit, in a numbered folder. Its report says what it showed."""

import atexit
import contextlib
import multiprocessing
import os
import sys
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.execute.signals import Interrupted
from rigrun.history.shards import whole_jobs
from rigrun.node.evidence.logs import tail
from rigrun.node.files import remove
from rigrun.report import Report, read_report
from rigrun.results import JOURNAL, JobResult, Reason
from rigrun.run import runner
from rigrun.run.cancel import cancel_folder
from rigrun.run.request import Request
from rigrun.stage.mirror import Mirror
from rigrun.stage.store import locked

from .record import Record

_FAULTS_IN_A_ROW = 5


class Probe(Struct, frozen=True, kw_only=True):
    commit: str
    folder: str
    outcome: Literal["passed", "failed", "unbuildable", "untried"]
    reason: str | None = None
    message: str = ""
    metrics: dict[str, float] = {}  # only of a job that did all its work


class Probes:
    def __init__(self, folder: Path, record: Record, request: Request, job: str, mirror: Mirror) -> None:
        self.done: list[Probe] = []
        self._folder = folder
        self._record = record
        self._request = request
        self._job = job
        self._mirror = mirror
        self._faults = 0

    def load_earlier(self) -> None:
        """Sees an unfinished probe to its end. What could not be tried before gets a new chance."""
        earlier = [self._finish(commit, self._folder / name) for commit, name in self._record.probes]
        self.done = [probe for probe in earlier if probe.outcome != "untried"]
        self._faults = 0

    def run(self, commit: str) -> Probe:
        if self._faults >= _FAULTS_IN_A_ROW:
            raise UserError(f"{self._faults} probes in a row could not be tried. The last: {self.done[-1].message}.")
        name = f"{len(list(self._folder.glob('*.lock'))):02}-{commit[:12]}"  # the bisection's own lock makes it 01
        self._record.probes.append((commit, name))
        self._record.save(self._folder)
        self.done.append(self._finish(commit, self._folder / name))
        return self.done[-1]

    def _finish(self, commit: str, folder: Path) -> Probe:
        with locked(folder):  # the runner inherits this lock, so we wait here for one that outlived its bisection
            if not (folder / "report.json").exists():
                self._run(commit, folder)
        report = read_report(folder)
        sources = report.runs[0].provenance.sources
        following = {source.name: f"@{source.commit}" for source in sources if source.origin == "branch"}
        self._record.pins = following | self._record.pins
        probe = _read(commit, folder, report, self._job)
        # Sources that cannot be staged may be the commit's own doing, and say nothing about the cluster.
        self._faults = self._faults + 1 if probe.outcome == "untried" and sources else 0
        return probe

    def _run(self, commit: str, folder: Path) -> None:
        self._mirror.keep(commit)
        request = replace(self._request, sources=self._record.pins | {self._record.question.source: f"@{commit}"})
        if _has_begun(folder):
            request = replace(request, resume=str(folder))
        else:
            remove(str(folder))
            request = replace(request, out=str(folder))
        # In a process of its own, as a runner keeps signals to itself, and the bisection must hear them too.
        process = multiprocessing.get_context("fork").Process(target=_run_quietly, args=(request, _console(folder)))
        process.start()
        try:
            process.join()
        finally:
            process.terminate()
            process.join()
        if not (folder / "report.json").exists():
            if not _has_begun(folder):
                self._record.probes.remove((commit, folder.name))
                self._record.save(self._folder)
            killed = (process.exitcode or 0) < 0
            why = "its runner was killed." if killed else "".join(tail(_console(folder), 1))
            raise UserError(f"the probe of {commit[:12]} cannot run: {why}")


def cancel_latest(record: Record, folder: Path) -> None:
    """No other probe can be running."""
    if record.probes and _has_begun(latest := folder / record.probes[-1][1]):
        with _console(latest).open("a") as console, contextlib.redirect_stdout(console):
            cancel_folder(latest)


def _has_begun(folder: Path) -> bool:
    return (folder / JOURNAL).exists() and b"\n" in (folder / JOURNAL).read_bytes()


def _console(folder: Path) -> Path:
    return folder.with_suffix(".log")


def _run_quietly(request: Request, console: Path) -> None:
    with console.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    try:
        runner.run(request)
    except (UserError, Interrupted) as error:
        sys.exit(" ".join(str(error).splitlines()))
    finally:
        atexit._run_exitfuncs()  # multiprocessing would skip them, and leave ssh's sockets behind


def _read(commit: str, folder: Path, report: Report, name: str) -> Probe:
    jobs = whole_jobs(report.jobs)
    job = next((job for job in jobs if job.name == name), None)
    probe = Probe(commit=commit, folder=str(folder), outcome="unbuildable", message=f"it has no job {name} to run")
    if job is None or job.status == "skipped":
        return probe
    if job.status == "passed" or _is_own_failure(job):
        metrics = job.metrics if job.reason in (None, Reason.THRESHOLD) else {}
        outcome: Literal["passed", "failed"] = "passed" if job.status == "passed" else "failed"
        return replace(probe, outcome=outcome, reason=job.reason, message=job.message, metrics=metrics)
    # A job's needs come before it.
    cause = next(other for other in jobs if other.reason not in (None, Reason.BLOCKED) or other is job)
    probe = replace(probe, reason=cause.reason, message=f"{cause.name}: {cause.message}")
    return probe if _is_own_failure(cause) else replace(probe, outcome="untried")


def _is_own_failure(job: JobResult) -> bool:
    """A token that expires half-way must not condemn the later commits."""
    return job.status == "failed" and job.reason != Reason.ACCESS
