"""For `--against`: gives each job with gated metrics its baseline, and adds the jobs that build that."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.load.suite import PROJECT, Suite
from rigrun.plan.job import BASELINE_LABEL, Baseline, Job, gathered_needs, given_needs


def baseline_override(
    against: str, jobs: list[Job], suites: Mapping[str, Suite], overridden: Collection[str]
) -> tuple[str, str]:
    """The source that differs in the baseline, and its ref there."""
    name, ref = against.split("=", 1) if "=" in against else ("", against)
    ref = ref.removeprefix("@")
    if not ref or ref.startswith(("+", "-")) or ref.endswith("+"):
        raise UserError(f"--against '{against}' must be REF or NAME=REF, such as main.")
    sources = _sources_of(jobs, suites)
    used = {source for job in jobs if job.spec.directions for source in sources.get(job.id, ())}
    if not used:
        raise UserError("--against has nothing to compare: no job has a metric with 'better' and uses a source.")
    if name and name not in used:
        raise UserError(f"--against: no job with gated metrics uses a source '{name}'. {suggest(name, sorted(used))}")
    chosen, *others = [name] if name else sorted(used.intersection(overridden) or used & {PROJECT} or used)
    if others:
        raise UserError(f"--against could mean {' or '.join([chosen, *others])}. Name the source: --against NAME=REF.")
    return chosen, ref


def with_baselines(jobs: list[Job], theirs: list[Job], suites: Mapping[str, Suite], source: str) -> list[Job]:
    """`theirs` are the same jobs, as they are with the baseline's version of the source."""
    inputs = _inputs_of(jobs)
    differing = {job for job, sources in _sources_of(jobs, suites).items() if source in sources}
    compared = {job.id: len(job.spec.directions) for job in jobs if job.spec.directions and job.id in differing}
    rebuilt: set[str] = set()
    for job in reversed(jobs):
        if job.id in compared or job.id in rebuilt:
            rebuilt |= inputs[job.id] & differing
    planned, metrics = [], sum(compared.values())
    for job, other in zip(jobs, theirs, strict=True):
        twin = _twin(other, inputs.get(job.id, set()) & rebuilt)
        if job.id in rebuilt:
            planned.append(replace(twin, spec=replace(twin.spec, metrics={}, coverage=False)))
        needs = tuple(dict.fromkeys(job.needs + twin.needs))
        planned.append(replace(job, needs=needs, baseline=Baseline(twin, metrics)) if job.id in compared else job)
    return planned


def _inputs_of(jobs: list[Job]) -> dict[str, set[str]]:
    """The needs whose trees or files each job gets."""
    by_id = {job.id: job for job in jobs}
    return {
        it.id: {need.id for need in given_needs(it, by_id) + gathered_needs(it, by_id)} for it in jobs if not it.skip
    }


def _sources_of(jobs: list[Job], suites: Mapping[str, Suite]) -> dict[str, set[str]]:
    """Those that each job uses, itself or through its inputs."""
    inputs, sources = _inputs_of(jobs), dict[str, set[str]]()
    of_project = {
        it.venv for it in jobs if (python := suites[it.suite].spec.python_of(it.spec.venv)) and python.project
    }
    for job in (job for job in jobs if not job.skip):
        own = [job.spec.source, *job.spec.uses, PROJECT if job.id in of_project else None]
        sources[job.id] = suites[job.suite].spec.with_parts(own).union(*(sources[need] for need in inputs[job.id]))
    return sources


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
        is_baseline=True,
    )
