"""Everything that is settled about an attempt before it starts."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from rigrun.execute.attempt import Attempt
from rigrun.execute.keys import Inputs
from rigrun.execute.site import Site
from rigrun.hosts.environment import INHERITED, INSTALLER_SETTINGS, VISIBLE_DEVICES
from rigrun.plan.job import Job

_ENGINE_SETTINGS = ("DOCKER_*", "CONTAINER_*", "CONTAINERS_*", "ENROOT_*")


class Need(NamedTuple):
    """A job that has passed, and where it left its work and files."""

    job: Job
    work: str
    files: str


def uncached_inputs(job: Job, needs: Mapping[str, Need]) -> list[str]:
    """The folders of uncached jobs that this one starts in, or can read."""
    reads = any(prefix in command for command in job.spec.commands for prefix in ("TREE_", "FILES_"))
    uncached = [need for need in needs.values() if not need.job.spec.cache]
    trees = [f"{need.work}/tree" for need in uncached if reads or need.job.id == job.parent]
    return trees + [need.files for need in uncached if reads]


class Launch(Struct, frozen=True, kw_only=True):
    job: Job
    attempt: Attempt
    site: Site
    inputs: Inputs
    needs: dict[str, Need]
    keep: bool  # its tree outlives it
    secrets: dict[str, str]

    @property
    def work(self) -> str:
        return self.site.work(self.job, self.attempt.entry)

    @property
    def inherited(self) -> tuple[str, ...]:
        """Patterns of the variables that it takes from whoever starts it."""
        job = self.job
        return (
            *INHERITED,
            *(INSTALLER_SETTINGS if job.venv or job.builds else ()),
            *(_ENGINE_SETTINGS if job.spec.image else ()),
            *self.site.host.cluster.pass_env,
        )

    @property
    def slurm_devices(self) -> tuple[str, ...]:
        """The variables in which Slurm gives it devices."""
        slurm = self.site.host.cluster.slurm
        if self.attempt.on_slurm and slurm and (self.job.spec.devices or slurm.min_devices):
            return (*VISIBLE_DEVICES.values(), "GPU_DEVICE_ORDINAL")
        return ()
