"""Says whether jobs will find ccache. Its absence stops nothing, so only `doctor` asks."""

from collections.abc import Sequence

from rigrun.execute.site import Site
from rigrun.hosts.probe import setup_of
from rigrun.node import probe
from rigrun.plan.job import Job


def describe_ccache(site: Site, jobs: Sequence[Job]) -> str:
    host, wanting = site.host, [job for job in jobs if job.spec.ccache]
    if jobs and not wanting:
        return ""
    if wanting and all(job.spec.image for job in wanting):
        return f"each image's own, if it has one, in {site.facts.root}/ccache"
    if host.remote(probe.missing_programs)([], ["ccache"], setup_of(host)):
        return "not on its PATH, so jobs with 'ccache: true' compile everything"
    return f"in {site.facts.root}/ccache"
