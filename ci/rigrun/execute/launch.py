"""Everything that is settled about an attempt before it starts."""

from typing import NamedTuple

from msgspec import Struct

from rigrun.execute.attempt import Attempt
from rigrun.execute.keys import Inputs
from rigrun.execute.site import Site
from rigrun.node.allocation import Pack
from rigrun.plan.job import Job, path_variable


class Need(NamedTuple):
    """A job that has passed, and where it left its work and files."""

    job: Job
    work: str
    files: str

    @property
    def sealed(self) -> dict[str, str]:
        """By the variable that leads there. A cached job's files lie in its work folder."""
        files = {} if self.job.spec.cache else {path_variable("FILES", self.job.declared_name): self.files}
        return {path_variable("TREE", self.job.declared_name): self.work, **files}


class Avoid(NamedTuple):
    """What an attempt should keep off, the worst first."""

    nodes: list[str]
    devices: list[str]  # under a scheduler, as NODE:DEVICE
    spares: int  # further devices to ask a scheduler for, if there is no other node


class Launch(Struct, frozen=True, kw_only=True):
    job: Job
    attempt: Attempt
    site: Site
    folder: str  # the attempt's, as its cluster sees it
    inputs: Inputs
    needs: dict[str, Need]  # those whose trees and files it is given
    gathered: dict[str, str] = {}  # the files of its other needs
    failures: dict[str, str] = {}  # by variable
    pytest: str = ""  # the plug-in's settings
    keep: bool  # its tree outlives it
    avoid: Avoid
    may_be_fork: bool = False  # its code may come from a pull request of another repository
    withheld: tuple[str, ...]  # the names of all the run's secrets
    baseline: "Launch | None" = None
    pack: Pack | None = None

    @property
    def paths(self) -> dict[str, str]:
        """By variable: the folders of its needs, which it shares with other jobs."""
        return {
            path_variable(prefix, need.job.declared_name): path
            for need in self.needs.values()
            for prefix, path in (("TREE", f"{need.work}/tree"), ("FILES", need.files))
        }
