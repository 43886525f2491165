"""A cluster as one run uses it: what was found there, and where the run's things go."""

from msgspec import Struct

from rigrun.execute.lifecycle import RunOnHost
from rigrun.hosts.host import Host
from rigrun.hosts.probe import Facts
from rigrun.plan.job import Job


class Site(Struct, frozen=True, kw_only=True):
    run: RunOnHost
    facts: Facts
    hardware: str
    kind: str | None  # of the devices that jobs get
    devices: tuple[str, ...]  # that rigrun hands out; Slurm hands out its own
    checked: bool  # whether the driver must answer

    @property
    def host(self) -> Host:
        return self.run.host

    def work(self, job: Job, entry: str) -> str:
        """The folder that holds a job's tree. A cached job's is its cache entry."""
        return f"{self.facts.root}/builds/{entry}" if job.spec.cache else f"{self.run.folder}/work/{job.folder}"
