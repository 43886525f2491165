"""Runs each suite's `notify` on this machine, after any outcome."""

import contextlib
import functools
import os
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from rigrun.console.text import say
from rigrun.errors import UserError
from rigrun.execute.signals import Interrupted, handling_signals
from rigrun.history.changes import Colour, PassedTests, changes, colour_of, last_colours
from rigrun.history.entry import was_tried
from rigrun.history.notes import read_note, write_note
from rigrun.history.shards import whole_jobs
from rigrun.hosts.process import run_program
from rigrun.hosts.program import confined
from rigrun.judge.junit import titles_by_status
from rigrun.load.catalog import rehearsal_file, suite_file
from rigrun.load.cluster import cache_folder
from rigrun.load.loader import load_suite, stated_notify
from rigrun.load.suite import Suite
from rigrun.node.files import read_text
from rigrun.node.masking import SHORTEST_SECRET, mask_text
from rigrun.node.shell import bash
from rigrun.plan.job import digest
from rigrun.plan.select import ChoiceError
from rigrun.report import Report, write_run_report
from rigrun.results import JobResult, Reason, Run
from rigrun.run.events import Notice
from rigrun.run.request import Request

_SECONDS = 60
_MAX_CHANGED = 50_000  # bytes; Linux starts no program with a much longer variable
_TOLD = "notified.json"  # for a resumption, whose news are those since the run's last ending


def notices_of(suites: Collection[Suite], request: Request) -> dict[str, Notice]:
    """A bisection's runs are no news."""
    blocks = (block for suite in suites for block in (*suite.spec.jobs.values(), suite.spec.ci) if block)
    secrets = tuple(sorted({name for block in blocks for name in block.secrets}))
    told = (it for it in suites if request.history)
    return {it.name: Notice(it.spec.notify, str(it.file.parent), secrets) for it in told if it.spec.notify}


def notify(notices: Mapping[str, Notice], report: Report, folder: Path, cluster: str | None) -> None:
    """What goes wrong here is said, and changes no verdict."""
    if not notices:
        return
    run, tried = report.runs[0], list(filter(was_tried, whole_jobs(report.jobs)))
    before = last_colours(run, tried) | _read_colours(folder / _TOLD)
    passed = functools.partial(_passed_tests, report, folder)
    for suite, notice in notices.items():
        own = [job for job in tried if job.suite == suite]
        lines = [*_change_of_suite(report, suite, notice, cluster), *changes(run, own, before, passed)]
        audience = digest([notice.folder, cluster, run.for_pull_request])
        if not run.for_pull_request:
            lines += _green_again(cache_folder() / "told" / audience, run, own, passed)
        untold = cache_folder() / "untold" / audience
        by_subject = {line.partition(" ")[2]: line for line in [*read_text(str(untold)).splitlines(), *lines]}
        changed = _as_text([line for subject, line in by_subject.items() if subject])
        env = {**os.environ, "REPORT": str(folder / "report.json"), "CHANGED": changed, "SUITE": suite}
        is_told = _call(notice, env | {"SUITE_DIR": notice.folder})
        with contextlib.suppress(OSError):
            untold.parent.mkdir(parents=True, exist_ok=True)
            untold.unlink() if is_told else untold.write_text(changed)
    _write_colours(folder / _TOLD, before, tried)


def _passed_tests(report: Report, folder: Path, whole: JobResult) -> set[str]:
    shards = (job for job in report.jobs if (job.suite, job.shard_of or job.name) == (whole.suite, whole.name))
    return titles_by_status(folder / file for job in shards for file in job.junit)["passed"]


def _green_again(file: Path, run: Run, jobs: list[JobResult], passed: PassedTests) -> list[str]:
    """The mainline is compared with itself, which does not show that an edit broke a job and was then undone."""
    told = _read_colours(file)
    _write_colours(file, told, [job for job in jobs if job.went_wrong or not run.selection.partial])
    return [line for line in changes(run, jobs, told, passed) if line.startswith("green")]


def _read_colours(file: Path) -> dict[str, Colour]:
    return read_note(file, dict[str, Colour])


def _write_colours(file: Path, before: dict[str, Colour], jobs: list[JobResult]) -> None:
    write_note(file, before | {f"{job.suite}/{job.name}": colour_of(job) for job in jobs})


def _call(notice: Notice, env: dict[str, str]) -> bool:
    try:
        with handling_signals():
            done = run_program(confined(*bash(notice.command)), cwd=Path(notice.folder), env=env, timeout=_SECONDS)
    except Interrupted as signal:
        say(f"rigrun: 'notify' was stopped by {signal}")
        return False
    except (UserError, OSError) as error:
        say(f"rigrun: 'notify' could not be run: {error}")
        return False
    secrets = [env[name] for name in notice.secrets if len(env.get(name, "")) >= SHORTEST_SECRET]
    if done.text.strip():
        say(mask_text(done.text.rstrip(), secrets))
    if done.status:
        say(mask_text(f"rigrun: 'notify' failed: {done.complaint}", secrets))
    return not done.status


def _change_of_suite(report: Report, suite: str, notice: Notice, cluster: str | None) -> Iterator[str]:
    """History knows only jobs that were tried, so a file says that the last run could not get that far."""
    own = [job for job in report.jobs if job.suite == suite]
    is_stuck = any(job.reason is Reason.BLOCKED and not (job.log or job.awaited_failed_need) for job in own)
    mark = cache_folder() / "stuck" / digest([notice.folder, cluster])
    if is_stuck != mark.exists() and (is_stuck or any(map(was_tried, own))):
        yield f"{'red' if is_stuck else 'green'} {suite}"
        with contextlib.suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch() if is_stuck else mark.unlink()


def _as_text(lines: list[str]) -> str:
    text = "\n".join(" ".join(line.splitlines()) for line in sorted(lines, key=lambda line: line.startswith("green")))
    cut = text.encode()[:_MAX_CHANGED].decode(errors="ignore")
    return text if cut == text else cut.rpartition("\n")[0] + "\n..."


@contextlib.contextmanager
def notifying_refusal(request: Request, run: Run) -> Iterator[None]:
    """Such a run has no folder, so its report lasts only as long as the call."""
    try:
        yield
    except UserError as error:
        is_slip = isinstance(error, ChoiceError) and not os.environ.get("CI")  # whoever typed it has seen the message
        if not (request.dry_run or is_slip) and (notices := _notices_for_refusal(request)):
            why = f"the run could not start: {error}"
            blank = JobResult(suite="", name="start", status="errored", reason=Reason.BLOCKED, message=why, run=run.id)
            with tempfile.TemporaryDirectory() as folder:
                jobs = [replace(blank, suite=suite) for suite in request.suites]
                report = write_run_report(Path(folder), replace(run, ended=time.time()), jobs)
                notify(notices, report, Path(folder), request.cluster)
        raise


def _notices_for_refusal(request: Request) -> dict[str, Notice]:
    notices = {}
    for name in request.suites if request.history else ():
        with contextlib.suppress(UserError):
            file = (rehearsal_file(name) if request.rehearse else None) or suite_file(name)
            if command := stated_notify(file):  # an invalid suite's secrets are unknown, so its output is not shown
                notices[name] = Notice(f"exec &>/dev/null; {command}", str(file.parent), ())
            notices |= notices_of([load_suite(name, file)], request)
    return notices
