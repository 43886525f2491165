"""A cluster as one run uses it: what was found there, and where the run's things go."""

from msgspec import Struct

from rigrun.hosts.host import Host
from rigrun.hosts.probe import Facts
from rigrun.plan.job import Job


class Site(Struct, frozen=True, kw_only=True):
    host: Host
    facts: Facts
    run_id: str
    hardware: str
    kind: str | None  # of the devices that are handed out
    devices: tuple[str, ...]
    checked: bool  # whether a job asks the driver before its work

    @property
    def folder(self) -> str:
        return run_folder(self.facts.root, self.run_id)

    def work(self, job: Job, key: str) -> str:
        """The folder that holds a job's tree. A cached job's is its cache entry."""
        return f"{self.facts.root}/builds/{key}" if job.spec.cache else f"{self.folder}/work/{job.folder}"


def run_folder(root: str, run_id: str) -> str:
    """What a run keeps under a cluster's root."""
    return f"{root}/runs/{run_id}"
