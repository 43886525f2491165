"""Whether a job needs the queue at all."""

from rigrun.node.job import Job
from rigrun.node.shell import with_variables
from rigrun.node.steps import cache, image


def is_done(job: Job) -> bool:
    """Whether the login node finds its image imported, or its build cached."""
    setup = with_variables(job.site_setup, job.env)
    if job.container:
        return job.container.is_import_only and image.is_imported(job.container, setup, job.env)
    return bool(job.cache and cache.is_built(job.cache, setup))
