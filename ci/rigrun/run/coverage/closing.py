"""The coverage gate of a run that is closing, and the site's upload."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from rigrun.console.text import say
from rigrun.coverage import check
from rigrun.coverage.data import DataFile, data_files
from rigrun.coverage.gate import Verdict
from rigrun.coverage.outputs import JUNIT, XML, clear, write_verdict
from rigrun.coverage.repository import Base
from rigrun.errors import UserError
from rigrun.execute.hooks import call_hook
from rigrun.hosts.host import Host
from rigrun.load.suite import Coverage
from rigrun.node.evidence.logs import tail
from rigrun.plan.job import Job
from rigrun.results import JobResult, Reason, SourceRecord
from rigrun.run.state import State
from rigrun.stage.mainline import fork_from_mainline
from rigrun.stage.mirror import Mirror
from rigrun.stage.store import tree_path

_LINES_SHOWN = 30


class Measured(NamedTuple):
    """What one suite of a run measured."""

    job: Job  # any of the suite's
    settings: Coverage
    source: SourceRecord | None
    results: list[JobResult]  # of the jobs that should bring data
    is_whole: bool  # no such job was left out

    def data(self, folder: Path) -> dict[str, list[DataFile]]:
        """By job."""
        places = {job.name: folder / (job.files or "") / "coverage" for job in self.results if job.files}
        return {name: data_files(place, {}) for name, place in places.items() if place.is_dir()}


def measured_suites(state: State) -> Iterator[Measured]:
    sources = {(source.suite, source.name): source for source in state.run.provenance.sources}
    for suite, job in {job.suite: job for job in state.planned.jobs if job.measuring}.items():
        assert job.measuring
        own = [other for other in state.planned.jobs if other.suite == suite and other.spec.coverage]
        results = [state.results.get(other.id) or state.blank_result(other) for other in own if not other.skip]
        is_whole = sum(not (other.spec.skip or other.has_chosen_tests) for other in own) == job.measuring.jobs
        settings = job.measuring.settings
        yield Measured(job, settings, sources.get((suite, settings.source)), results, is_whole)


def base_of(source: SourceRecord) -> Base | None:
    if source.base:
        return Base(Mirror(source.url).path, source.base)
    if source.base_tree:
        return Base(tree_path(source.base_tree))
    is_on_disk = source.origin == "working-tree" and source.commit
    if is_on_disk and (fork := fork_from_mainline(Path(source.url), str(source.commit))) not in (None, source.commit):
        return Base(Path(source.url), fork)
    return Base(tree_path(source.tree), source.commit) if source.commit and source.changes else None


def without_data(data: dict[str, list[DataFile]], results: list[JobResult]) -> Verdict | None:
    empty = [job for job in results if not data.get(job.name)]
    if silent := [job.name for job in empty if job.status == "passed"]:
        return Verdict("failed", Reason.NO_RESULTS, f"no coverage data arrived from {', '.join(silent)}")
    if empty:
        return Verdict("errored", Reason.BLOCKED, f"{empty[0].name} did not pass, and left no coverage data")
    return None


def gate_run(folder: Path, state: State) -> Iterator[JobResult]:
    for measured in measured_suites(state):
        job = measured.job
        place = f"coverage/{job.folder.partition('/')[0]}"
        clear(folder / place)
        verdict = _judge(folder, measured, folder / place)
        write_verdict(verdict, job.suite, folder / place)
        if verdict.status in ("passed", "skipped"):  # the summary describes the others
            say(f"{verdict.status:8} coverage  {verdict.message}")
        blank = replace(state.blank_result(job), matrix={}, rerun="", attempts=1)
        yield replace(
            blank,
            name="coverage",
            status=verdict.status,
            reason=verdict.reason,
            message=verdict.message,
            lines=verdict.lines[:_LINES_SHOWN],
            metrics=verdict.metrics,
            files=place,
            junit=(f"{place}/{JUNIT}",),
        )
        if verdict.reason in (None, Reason.THRESHOLD):
            yield from _upload(folder, place, state, measured, blank)


def _judge(folder: Path, measured: Measured, out: Path) -> Verdict:
    if not measured.results and not measured.is_whole:
        return Verdict("skipped", None, "no selected job measures coverage")
    data = measured.data(folder)
    if verdict := without_data(data, measured.results):
        return verdict
    if not measured.source:
        return Verdict("failed", Reason.NO_RESULTS, "no job with 'coverage: true' ran")
    files = [file for found in data.values() for file in found]
    verdict = check(files, tree_path(measured.source.tree), base_of(measured.source), measured.settings, out)
    if verdict.metrics and not measured.is_whole:
        figures = verdict.message.partition(";")[0]
        return Verdict("skipped", None, f"not judged, as only some jobs that measure coverage were selected: {figures}")
    return verdict


def _upload(folder: Path, place: str, state: State, measured: Measured, blank: JobResult) -> Iterator[JobResult]:
    job, source = measured.job, measured.source
    cluster = state.planned.destinations[job.cluster].cluster
    branch = source.ref.removeprefix("refs/heads/") if source and source.origin == "branch" and source.ref else None
    is_complete = measured.is_whole and all(result.status == "passed" for result in measured.results)
    if not (source and branch and cluster.upload_coverage and is_complete) or job.rehearsal:
        return
    if not any(fnmatchcase(branch, pattern) for pattern in measured.settings.upload):
        return
    values = {"SUITE": job.suite, "RUN_ID": state.run.id, "BRANCH": branch, "COMMIT": str(source.commit)}
    result, log = replace(blank, name="coverage-upload", log=f"{place}/upload.log"), folder / place / "upload.log"
    try:
        xml = (folder / place / XML).read_text(encoding="utf-8")
        status, output = call_hook(Host(job.cluster, cluster), cluster.upload_coverage, values, xml)
    except UserError as error:
        yield replace(result, reason=Reason.UPLOAD, message=str(error), log=None)
        return
    log.write_text(output, encoding="utf-8")
    if status:
        message = f"the cluster's 'upload_coverage' exited with status {status}"
        yield replace(result, status="failed", reason=Reason.UPLOAD, message=message, lines=tail(log, _LINES_SHOWN))
    else:
        yield replace(result, status="passed")
