"""History knows a job as a whole, as its tests move between its shards from run to run."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from rigrun.results import JobResult, Reason

_SUMMED = ("tests", "device_seconds", "sampled_seconds", "used_seconds")


def whole_jobs(jobs: Sequence[JobResult]) -> list[JobResult]:
    groups = defaultdict(list)
    for job in jobs:
        groups[job.suite, job.shard_of or job.name].append(job)
    return [_joined(shards) if shards[0].shard_of else shards[0] for shards in groups.values()]


def _badness(it: JobResult) -> tuple[bool, ...]:
    return it.status != "passed", not it.quarantined, it.reason is not Reason.TESTS, it.status == "failed"


def _joined(shards: list[JobResult]) -> JobResult:
    worst = max(shards, key=_badness)
    return replace(
        worst,
        name=worst.shard_of,
        seconds=max(it.seconds for it in shards),
        flaky=worst.status == "passed" and any(it.flaky for it in shards),
        failed_tests={name: None for it in shards for name in it.failed_tests},
        flaky_tests=tuple(name for it in shards for name in it.flaky_tests),
        test_count=next((it.test_count for it in shards if it.test_count), None),
        **{name: sum(getattr(it, name) for it in shards) for name in _SUMMED},
    )
