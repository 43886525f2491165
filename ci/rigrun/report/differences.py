"""How the comparisons of `--against` are put into words."""

from collections.abc import Iterable

from rigrun.results import Difference, JobResult

COLUMNS = ["Job", "Metric", "Better", "Change", "Interval", "Pairs", "Verdict"]
_ORDER = ("regression", "inconclusive", "better", "no-regression")


def _interval(difference: Difference) -> str:
    return f"{difference.low:+z.1%} to {difference.high:+z.1%}"


def describe_difference(name: str, it: Difference) -> str:
    olds, news = zip(*it.pairs, strict=True)
    if any(news) and not any(olds):
        return f"{name} is {sum(news) / len(news):g}, and the baseline's is 0 ({len(it.pairs)} pairs)"
    return f"{name} is {it.change:+z.1%} from the baseline ({_interval(it)}, {len(it.pairs)} pairs)"


def differences_of(jobs: Iterable[JobResult]) -> list[tuple[JobResult, str, Difference]]:
    """The worst first."""
    found = [(job, name, it) for job in jobs for name, it in job.differences.items()]
    return sorted(found, key=lambda row: _ORDER.index(row[2].verdict))


def difference_rows(jobs: Iterable[JobResult]) -> list[tuple[object, ...]]:
    return [
        (f"{job.suite} / {job.name}", name, it.better, f"{it.change:+z.1%}", _interval(it), len(it.pairs), it.verdict)
        for job, name, it in differences_of(jobs)
    ]


def difference_lines(jobs: Iterable[JobResult]) -> list[str]:
    rows = differences_of(jobs)
    return [f"{job.suite}/{job.name}: {describe_difference(name, it)}: {it.verdict}" for job, name, it in rows]
