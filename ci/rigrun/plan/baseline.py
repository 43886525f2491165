"""For `--against`: gives each job with gated metrics its baseline, and adds the jobs that build that."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.load.suite import Suite
from rigrun.plan.job import BASELINE_LABEL, Baseline, Job, gathered_needs, given_needs

_USUAL_SOURCE = "project"


def split_against(text: str) -> tuple[str, str]:
    """The source's name, if it is given, and the ref."""
    name, _, ref = text.rpartition("=")
    ref = ref.removeprefix("@")
    if not ref or ref.startswith(("+", "-")) or ref.endswith("+"):
        raise UserError(f"--against '{text}' must be REF or NAME=REF, such as main.")
    return name, ref


def with_baselines(
    jobs: list[Job], suites: Mapping[str, Suite], name: str, overridden: Sequence[str]
) -> tuple[list[Job], str]:
    """The jobs, and the name of the source that differs in their baselines."""
    by_id = {job.id: job for job in jobs}
    given = {job.id: given_needs(job, by_id) + gathered_needs(job, by_id) for job in jobs if not job.skip}
    sources: dict[str, set[str]] = {}  # that each job uses, itself or through what it is given
    for job in (job for job in jobs if not job.skip):
        own = suites[job.suite].spec.with_parts([job.spec.source, *job.spec.uses])
        sources[job.id] = own.union(*(sources[need.id] for need in given[job.id]))
    gated = [job for job in jobs if job.spec.directions and not job.skip]
    name = _the_source({source for job in gated for source in sources[job.id]}, name, overridden)
    compared = {job.id for job in gated if name in sources[job.id]}
    rebuilt: set[str] = set()
    for job in reversed(jobs):
        if job.id in compared or job.id in rebuilt:
            rebuilt.update(need.id for need in given[job.id] if name in sources[need.id])
    metrics = sum(len(by_id[job].spec.directions) for job in compared)
    planned = []
    for job in jobs:
        twin = _twin(job, rebuilt.intersection(need.id for need in given.get(job.id, ())))
        if job.id in rebuilt:
            planned.append(replace(twin, spec=replace(job.spec, metrics={}, coverage=False)))
        needs = tuple(dict.fromkeys(job.needs + twin.needs))
        planned.append(replace(job, needs=needs, baseline=Baseline(twin, metrics)) if job.id in compared else job)
    return planned, name


def _the_source(used: set[str], name: str, overridden: Sequence[str]) -> str:
    if not used:
        raise UserError("--against has nothing to compare: no job has a metric with 'better' and uses a source.")
    if name and name not in used:
        raise UserError(f"--against: no job with gated metrics uses a source '{name}'. {suggest(name, sorted(used))}")
    chosen, *others = [name] if name else sorted(used.intersection(overridden) or used & {_USUAL_SOURCE} or used)
    if others:
        raise UserError(f"--against could mean {' or '.join([chosen, *others])}. Name the source: --against NAME=REF.")
    return chosen


def _twin(job: Job, rebuilt: set[str]) -> Job:
    def renamed(need: str) -> str:
        return need + BASELINE_LABEL * (need in rebuilt)

    return replace(
        job,
        id=job.id + BASELINE_LABEL,
        name=job.name + BASELINE_LABEL,
        needs=tuple(map(renamed, job.needs)),
        after=tuple(map(renamed, job.after)),
        shard=job.shard and replace(job.shard, of=job.shard.of + BASELINE_LABEL),
        parent=job.parent and renamed(job.parent),
        venv=job.venv and renamed(job.venv),
        project=job.project and job.project._replace(key=""),  # that of the other commit
        is_baseline=True,
    )
