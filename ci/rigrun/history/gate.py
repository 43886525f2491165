"""Checks a job's metrics, and its number of tests, against their baselines.

One value inside the band clears a metric; three outside fail the job.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from rigrun.history.baselines import Baselines, Standing
from rigrun.history.levels import is_outside
from rigrun.results import Check, JobResult, Reason

SAMPLES = 3  # the attempt that raised the suspicion, and two that confirm it
_OF_LAST_ATTEMPT = ("attempts", "device_seconds", "sampled_seconds", "used_seconds", "disturbed")


def sampled(baseline: Check, samples: Sequence[float]) -> Check:
    check = replace(baseline, samples=tuple(samples))
    return replace(check, regressed=len(samples) >= SAMPLES and is_suspect(check))


def is_suspect(check: Check) -> bool:
    return check.level is not None and all(is_outside(check, value) for value in check.samples)


def apply_gates(result: JobResult, job: str, history: Baselines, suspected: Sequence[JobResult]) -> JobResult:
    """The result with its checks. `suspected` are the attempts that it was to confirm."""
    if ran_to_its_end(result) and job in history.test_counts:
        result = _check_test_count(result, history.test_counts[job])
    if ran_to_its_end(result) and history.checks.get(job):
        same_code = (it for it in history.standing.get(job, ()) if (it.key, it.image) == (result.key, result.image_id))
        result = _check_metrics(result, history.checks[job], suspected, {it.metric: it for it in same_code})
    return result


def ran_to_its_end(result: JobResult) -> bool:
    return result.status == "passed" or result.reason == Reason.TESTS  # `--min-rate` may excuse those


def _check_test_count(result: JobResult, baseline: Check) -> JobResult:
    if not (result.tests or baseline.level):
        return result
    check = replace(baseline, samples=(result.tests,), regressed=is_outside(baseline, result.tests))
    if not check.regressed:
        return replace(result, test_count=check)
    message = (
        f"it ran {result.tests:,} of the {check.level:,.0f} tests that it is held to; the rest are skipped or gone"
    )
    lines = (*filter(None, [result.message]), *result.lines, _how_to_accept(result))
    failure = replace(result, status="failed", flaky=False, reason=Reason.TESTS_VANISHED, message=message, lines=lines)
    return replace(failure, test_count=check)


def _how_to_accept(result: JobResult) -> str:
    return f"If that is meant: invoke accept --run {result.run} --reason ..."


def _check_metrics(
    result: JobResult, baselines: Mapping[str, Check], suspected: Sequence[JobResult], standing: Mapping[str, Standing]
) -> JobResult:
    """`standing` has the metrics that regressed on this very code."""
    attempts = (*suspected, result)
    counted = (*(each for each in suspected if not each.disturbed), result)
    checks = {name: sampled(check, [each.metrics[name] for each in counted]) for name, check in baselines.items()}
    if result.disturbed and (len(counted) > 1 or standing.keys() & checks or any(map(is_suspect, checks.values()))):
        # Such a value neither clears nor confirms anything, and a doubt that is left is no pass.
        message = f"its metrics could not be gated, as {result.disturbed}"
        if result.reason is Reason.TESTS:  # they get no second chance, and `--min-rate` must not excuse the job
            return replace(result, reason=Reason.INCOMPLETE, message=f"{result.message}; {message}")
        return replace(result, status="errored", flaky=False, reason=Reason.DEVICE_BUSY, message=message)
    checks |= {name: _held_to(checks[name], standing[name]) for name in checks if name in standing}
    regressed = [_describe(name, check) for name, check in checks.items() if check.regressed]
    if regressed:
        lines = (*regressed[1:], _how_to_accept(result))
        failure = replace(
            result, status="failed", flaky=False, reason=Reason.REGRESSION, message=regressed[0], lines=lines
        )
        return replace(failure, checks=checks)
    # Running again was for the metrics' sake, and gives failed tests no second chance.
    verdict = next((each for each in attempts if each.status != "passed"), result)
    return replace(verdict, checks=checks, **{name: getattr(result, name) for name in _OF_LAST_ATTEMPT})


def _held_to(check: Check, earlier: Standing) -> Check:
    """No luck clears a regression. Code that comes back after other code ran is cleared only by three good values."""
    stands = earlier.is_latest or any(is_outside(check, value) for value in check.samples)
    return replace(check, regressed=check.regressed if is_suspect(check) else stands, regressed_in=earlier.run)


def suspected_regression(result: JobResult) -> str | None:
    """Why the job must run again, if it must."""
    suspects = (
        _describe(name, check)
        for name, check in result.checks.items()
        if is_suspect(check) or (check.regressed_in and len(check.samples) < SAMPLES)
    )
    return None if result.reason == Reason.REGRESSION else next(suspects, None)


def is_ungated(result: JobResult, job: str, history: Baselines) -> bool:
    return job in history.checks and not result.checks and ran_to_its_end(result)


def unless_ungated(result: JobResult, job: str, history: Baselines) -> JobResult:
    """A gate that could not be applied is no pass. This waits for the run's close, so as to block no other job."""
    if not is_ungated(result, job, history):
        return result
    message = f"its metrics could not be gated, as {history.problem}"
    return replace(result, status="errored", flaky=False, reason=Reason.HISTORY, message=message)


def change(value: float, level: float) -> str:
    return f"{(value - level) / abs(level):+.1%}" if level else f"{value:+g}"


def _describe(name: str, check: Check) -> str:
    level, values = check.level or 0.0, ", ".join(f"{value:.6g}" for value in check.samples)
    if check.regressed_in and not is_suspect(check):
        return f"{name} is {values}, but the same code regressed in run {check.regressed_in}"
    return f"{name} is {values}: {change(check.mean, level)} from its level of {level:.6g} ± {check.margin:.3g}"
