"""Checks a job's metrics against their baselines. One value inside the band clears one; three outside fail the job."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from rigrun.history.baselines import Baselines
from rigrun.results import Check, JobResult, Reason

SAMPLES = 3  # the attempt that raised the suspicion, and two that confirm it


def sampled(baseline: Check, samples: Sequence[float]) -> Check:
    check = replace(baseline, samples=tuple(samples))
    return replace(check, regressed=len(samples) >= SAMPLES and is_suspect(check))


def is_suspect(check: Check) -> bool:
    sign, level = (1 if check.better == "higher" else -1), check.level
    return level is not None and not any(sign * (level - value) <= check.margin for value in check.samples)


def check_regressions(result: JobResult, baselines: Mapping[str, Check], suspected: Sequence[JobResult]) -> JobResult:
    """The result with its checks. `suspected` are the attempts that it was to confirm."""
    if not baselines or not (result.status == "passed" or result.reason == Reason.TESTS):  # `--min-rate` excuses those
        return result
    attempts = (*suspected, result)
    checks = {name: sampled(check, [each.metrics[name] for each in attempts]) for name, check in baselines.items()}
    if regressed := [_describe(name, check) for name, check in checks.items() if check.regressed]:
        lines = (*regressed[1:], f"If that is meant: invoke accept --run {result.run} --reason ...")
        failure = replace(
            result, status="failed", flaky=False, reason=Reason.REGRESSION, message=regressed[0], lines=lines
        )
        return replace(failure, checks=checks)
    # Running again was for the metrics' sake, and gives failed tests no second chance.
    standing = next((each for each in attempts if each.status != "passed"), result)
    return replace(standing, checks=checks, attempts=result.attempts, device_seconds=result.device_seconds)


def suspected_regression(result: JobResult) -> str | None:
    """Why the job must run again, if it must."""
    suspects = (_describe(name, check) for name, check in result.checks.items() if is_suspect(check))
    return None if result.reason == Reason.REGRESSION else next(suspects, None)


def is_ungated(result: JobResult, job: str, history: Baselines) -> bool:
    return job in history.checks and not result.checks and (result.status == "passed" or result.reason == Reason.TESTS)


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
    return f"{name} is {values}: {change(check.mean, level)} from its level of {level:.6g} ± {check.margin:.3g}"
