"""One verdict from all the evidence. A job passes only if none of it is missing or bad."""

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec.structs import replace

from rigrun.execute.attempt import AttemptResult
from rigrun.judge.devices import UNUSED, disturbance, excused_metrics, with_devices
from rigrun.judge.explain import explain_exit, explain_stop
from rigrun.judge.readers import Output, Reading, read_output
from rigrun.load.suite import JobSpec
from rigrun.node.evidence.logs import tail
from rigrun.node.evidence.result_files import is_older, matching, why_unmatched
from rigrun.node.evidence.sessions import Recorded, gaps_in, read_recorded
from rigrun.node.evidence.stops import early_stop
from rigrun.node.reasons import Blame
from rigrun.node.record import read_record
from rigrun.node.status import CACHED, RUNNING, WAITING, Status
from rigrun.plan.job import Job
from rigrun.results import Compilations, JobResult, Problem, Reason

# By the state in which its supervisor left it.
_MESSAGES = {
    WAITING: "its supervisor vanished before the job began",
    RUNNING: "its supervisor vanished without saying how the job ended",
    Reason.CANCELLED: "it was cancelled",
    Reason.SETUP: "it could not be set up",
    Reason.NO_DEVICE: "the driver does not answer where the job was to run",
    Reason.DEVICE_FAULT: "a device is faulty",
    Reason.DEVICE_BUSY: "too few devices were free",
    Reason.DISK_FULL: "its log or its results could not be written",
    Reason.QUEUE_TIMEOUT: "it gave up after a day of waiting for",
    Reason.TIMEOUT: "it ran past its limit of {timeout:g} s",
    Reason.SILENCE: "it printed nothing for {silence:g} s",
    Reason.CLEANUP: "its clean-up failed",
    Reason.COVERAGE: "its coverage could not be gathered",
    Reason.WROTE_TO_INPUT: "it wrote to an input",
    Reason.BLOCKED: "an input is not as it was made",
    Reason.KEPT_SECRET: "it left a secret in a file that cannot be masked",
}
_NO_PYTEST = "no pytest ran tests with the plug-in: none was started, or $PYTEST_PLUGINS did not reach it"
_LOG_LINES = 15


def judge(job: Job, ended: AttemptResult, run_folder: Path, result: JobResult, patience: float = math.inf) -> JobResult:
    """Fills in `result`, which so far says only which job this is. `patience` caps the seconds of a suite's reader."""
    status, place = ended.status, ended.attempt.folder
    record = read_record(run_folder / place)
    output = Output(log=run_folder / place / "log", files=run_folder / place / "files", stale=dict(record.stale))
    reading = read_output(job.spec, output, patience)
    try:
        junit, ran, test_problem = _judge_tests(job, output, status, reading)
    except OSError as failure:  # it must cost its job, not the run
        junit, ran, test_problem = [], 0, Problem(Reason.NO_RESULTS, f"its JUnit could not be read: {failure.strerror}")
    stopped = ended.fault or _why_stopped(job, status)
    excused = excused_metrics(job, record)
    problem = stopped or next(_failures(job, status, output, reading, test_problem, excused), None)
    if not problem and (missed := next(_check_metrics(job.spec, reading.metrics, ()), None)):
        problem = replace(disturbance(record), lines=(missed.message,))
    # `--min-rate` may excuse failed tests. A pytest job is judged with all its shards.
    if record.is_unused and not job.spec.pytest and (not problem or problem.reason is Reason.TESTS):
        problem = UNUSED
    if problem and problem.reason in (Reason.TIMEOUT, Reason.SILENCE):
        problem = explain_stop(problem, output.log)
    if problem and status.is_final and status.note:
        problem = replace(problem, message=f"{problem.message}: {status.note}")
    # From outside, `no-results` means that they could not be brought back.
    is_errored = problem and (
        problem.reason.blame is not Blame.CODE or (stopped and stopped.reason is Reason.NO_RESULTS)
    )
    result = replace(
        result,
        status="errored" if is_errored else "failed" if problem else "passed",
        reason=problem and problem.reason,
        message=problem.message if problem else "",
        lines=(problem.lines or tail(output.log, _LOG_LINES)) if problem else (),
        attempts=ended.attempt.number,
        cached=status.state == CACHED,
        seconds=status.seconds,
        started=status.started,
        metrics=reading.metrics,
        curves=reading.curves,
        host=status.nodes or status.host,
        devices=status.devices,
        log=f"{place}/log",
        files=f"{place}/files",
        junit=tuple(str(file.relative_to(run_folder)) for file in junit),
        tests=ran,
        ccache=Compilations(**record.ccache) if record.ccache else None,
        image_id=record.image_id,
        image_digest=record.image_digest,
    )
    return with_devices(result, job, record)


def _why_stopped(job: Job, status: Status) -> Problem | None:
    """Unless its command simply exited."""
    if status.state in (Reason.EXIT, CACHED):
        return None
    if status.state not in _MESSAGES:
        return Problem(Reason.LOST, "its status file is damaged")
    message = _MESSAGES[status.state].format(timeout=job.timeout, silence=job.spec.silence or 0)
    return Problem(Reason(status.state) if status.is_final else Reason.LOST, message)


def _failures(
    job: Job, status: Status, output: Output, reading: Reading, tests: Problem | None, excused: Collection[str]
) -> Iterator[Problem]:
    """The most telling first. Failed tests come last, as `--min-rate` may excuse those and nothing else."""
    if status.code:
        yield from explain_exit(status.code, output.log, reading, tests, all_ran=bool(job.spec.pytest))
    elif status.code is None and status.state != CACHED:
        yield Problem(Reason.EXIT, "no exit status was recorded")
    if reading.problem and tests and tests.reason == Reason.TESTS:
        yield Problem(reading.problem.reason, f"{tests.message}; {reading.problem.message}", tests.lines)
    elif reading.problem:
        yield reading.problem
    if tests and tests.reason != Reason.TESTS:
        yield tests
    yield from _check_metrics(job.spec, reading.metrics, () if tests else excused)
    if tests:
        yield tests


def _judge_tests(job: Job, output: Output, status: Status, reading: Reading) -> tuple[list[Path], int, Problem | None]:
    spec, files = job.spec, output.files
    if not (spec.junit or reading.cases or spec.pytest):
        stop = None if status.code else early_stop(output.log, has_failures=False)
        return [], 0, Problem(Reason.INCOMPLETE, f"its tests ended early: {stop}") if stop else None
    from rigrun.judge.junit import summarize, write_cases
    from rigrun.judge.pytest_cases import cases_of

    found = sorted({file.resolve(): file for pattern in spec.junit for file in matching(files, pattern)}.values())
    # The journal and the reports hold these names, as UTF-8.
    if misnamed := [file for file in found if re.search("[\ud800-\udfff]", str(file))]:
        return [], 0, Problem(Reason.NO_RESULTS, f"the path of {misnamed[0].name!a} is not valid UTF-8")
    stale = [file for file in found if is_older(file, status)]
    recorded = read_recorded(output.log.parent) if spec.pytest else Recorded([], 0, [])
    copies = {files / session.collection.junit for session in recorded.sessions}  # they would count twice
    found = [file for file in found if file not in copies]
    if reading.cases or spec.pytest:
        found.append(output.log.with_name("cases.xml"))
        write_cases(found[-1], job.name, [*(reading.cases or ()), *cases_of(recorded)])
    summaries = {file: summarize(file) for file in found}
    failures = [line for summary in summaries.values() for line in summary.failures]
    bad = sum(summary.failed + summary.errored for summary in summaries.values())
    ran = bad + sum(summary.passed for summary in summaries.values())
    problems = [
        *filter(None, map(output.why_stale, found)),
        *(f"{file.name} is stale: it was written before the job began" for file in stale),
        *filter(None, (why_unmatched(files, pattern) for pattern in spec.junit)),
        *(f"{file.name} is unreadable: {read.unreadable}" for file, read in summaries.items() if read.unreadable),
        *([_NO_PYTEST] if spec.pytest and not (recorded.sessions or recorded.uncollected) else []),
        *([] if ran or spec.pytest else ["no test ran: its JUnit has none, or only skipped ones"]),
    ]
    if problems:
        return found, ran, Problem(Reason.NO_RESULTS, problems[0])
    counted, lines = f"{bad} of {ran} tests did not pass", tuple(failures[:_LOG_LINES])
    gaps = [f"{file.name}: {summary.incomplete}" for file, summary in summaries.items() if summary.incomplete]
    gaps += gaps_in(recorded)
    if not gaps and (spec.junit or reading.cases) and (stop := early_stop(output.log, has_failures=bad > 0)):
        gaps.append(f"its tests ended early: {stop}")
    if gaps:
        return found, ran, Problem(Reason.INCOMPLETE, f"{counted}; {gaps[0]}" if bad else gaps[0], lines)
    if bad:
        return found, ran, Problem(Reason.TESTS, counted, lines)
    return found, ran, None


def _check_metrics(spec: JobSpec, metrics: dict[str, float], excused: Collection[str]) -> Iterator[Problem]:
    for name, bounds in spec.metrics.items():
        if name not in metrics:
            yield Problem(Reason.NO_RESULTS, f"the metric {name} was not reported")
        elif name in excused:
            continue
        elif bounds.min is not None and not metrics[name] >= bounds.min:
            yield Problem(Reason.THRESHOLD, f"{name} is {metrics[name]:g}, below its minimum of {bounds.min:g}")
        elif bounds.max is not None and not metrics[name] <= bounds.max:
            yield Problem(Reason.THRESHOLD, f"{name} is {metrics[name]:g}, above its maximum of {bounds.max:g}")
