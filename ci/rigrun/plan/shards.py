"""A job with `shards` becomes that many jobs, each of which runs a part of its tests."""

import re
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.plan.job import Job, Shard


def with_shards(jobs: list[Job], fitting: Callable[[Job], int]) -> list[Job]:
    """`fitting` says how many of a job its cluster's devices hold at once."""
    wholes = {job.id: job for job in jobs if job.spec.pytest_settings.shards != 1 and not job.skip}
    if not wholes:
        return jobs
    for job in jobs:
        if job.parent in wholes:
            raise UserError(f"{job.id} cannot start 'from' {wholes[job.parent].name}, which has 'shards'.")
        if job.id in wholes and job.spec.reader:
            raise UserError(f"{job.id} cannot have 'shards': its 'reader' needs the output of the whole job.")
    counts = {name: _count(job, fitting) for name, job in wholes.items()}
    more_measured: Counter[str] = Counter()
    for name, job in wholes.items():
        more_measured[job.suite] += (counts[name] - 1) * job.spec.coverage

    def of_shards(needs: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(shard for need in needs for shard in shard_names(need, counts.get(need, 1)))

    def split(job: Job) -> list[Job]:
        measuring = job.measuring and replace(job.measuring, jobs=job.measuring.jobs + more_measured[job.suite])
        job = replace(job, needs=of_shards(job.needs), after=of_shards(job.after), measuring=measuring)
        if (count := counts.get(job.id, 1)) == 1:
            return [job]
        return [
            replace(job, id=f"{job.suite}/{name}", name=name, shard=Shard(job.name, number, count))
            for number, name in enumerate(shard_names(job.name, count), 1)
        ]

    planned = [shard for job in jobs for shard in split(job)]
    [(name, times)] = Counter(job.id for job in planned).most_common(1)
    if times > 1:
        raise UserError(f"{name} is the name of a shard, and of an instance of a matrix.")
    return planned


def shard_names(whole: str, count: int) -> list[str]:
    """From a job's name or id: `test[1/8]`, or `test[fp8,1/8]` in a matrix."""
    start = f"{whole[:-1]}," if whole.endswith("]") else f"{whole}["
    return [f"{start}{number}/{count}]" for number in range(1, count + 1)] if count > 1 else [whole]


def all_shards(job: Job) -> list[str]:
    """The ids of all that belong to its whole job, its own among them."""
    return shard_names(f"{job.suite}/{job.whole_name}", job.shard.count if job.shard else 1)


def without_shard(name: str) -> str:
    return re.sub(r"\[\d+/\d+\]$|,\d+/\d+(\])$", r"\1", name)


def _count(job: Job, fitting: Callable[[Job], int]) -> int:
    """A shard that is known to be empty would only hold a device."""
    stated = job.spec.pytest_settings.shards
    count = max(fitting(job), 1) if stated == "auto" else stated
    named = job.only_tests or [word for word in job.pytest_arguments if "::" in word]
    deselects = any(word.startswith("--deselect") for word in job.pytest_arguments)
    return min(count, len(named)) if named and not deselects else count
