"""Which jobs of a plan run: those asked for, and all that they need."""

import re
from collections.abc import Sequence

from rigrun.errors import UserError, suggest
from rigrun.plan.job import Job


def select(jobs: list[Job], patterns: Sequence[str]) -> list[Job]:
    """A pattern fits a job's name, its `suite/name`, or its name without the matrix values."""
    wanted = set() if patterns else {job.id for job in jobs if not job.builds}
    for pattern in patterns:
        fits = re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.DOTALL).fullmatch
        found = {job.id for job in jobs if fits(job.name) or fits(job.id) or fits(job.declared_name)}
        if not found:
            raise UserError(f"--only '{pattern}' matches no job. {suggest(pattern, (job.name for job in jobs))}")
        wanted |= found
    return with_needs(jobs, wanted)


def with_needs(jobs: list[Job], wanted: set[str]) -> list[Job]:
    closure = set(wanted)
    for job in reversed(jobs):
        if job.id in closure and not job.skip:
            closure.update(job.needs)
    return [job for job in jobs if job.id in closure]
