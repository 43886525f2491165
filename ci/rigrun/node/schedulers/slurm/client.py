"""Asks a Slurm controller."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from rigrun.node import commands
from rigrun.node.environment import ORIGINAL
from rigrun.node.schedulers.base import UnavailableError

MARK = "rigrun:"  # before a tag: in the comment of an attempt's job, and in the WCKey of jobs that it submits
_FIELDS = "JobArrayID State Reason Partition NodeList AllocNodes AllocSID SubmitTime WCKey WorkDir Command Comment"


class UnconfiguredError(UnavailableError):
    """Its commands are installed, but know of no controller."""


class Listed(NamedTuple):
    """A line of squeue's."""

    id: str
    state: str
    reason: str
    partition: str
    nodes: str
    submit_host: str
    submit_session: str
    submit_time: str
    wckey: str
    folder: str
    script: str
    comment: str


class Controller(NamedTuple):
    """By default, the one that this process's own commands reach."""

    cluster: str = ""  # as for --clusters
    conf: str = ORIGINAL.get("SLURM_CONF", "")
    programs: str = ""  # a folder with Slurm's commands, if our PATH lacks them

    def run(self, program: str, *options: str, timeout: float) -> commands.Completed:
        """A user's defaults for the command could hide jobs."""
        ignored = (f"{program.upper()}_", "SLURM_CLUSTERS")
        env = {name: value for name, value in ORIGINAL.items() if not name.startswith(ignored) and name != "SLURM_CONF"}
        env.update({"SLURM_TIME_FORMAT": "%s"}, **({"SLURM_CONF": self.conf} if self.conf else {}))
        if self.programs:
            env["PATH"] = f"{env.get('PATH', os.defpath)}:{self.programs}"
        return commands.run([program, *[f"--clusters={self.cluster}"] * bool(self.cluster), *options], timeout, env)

    def ask(self, program: str, *options: str, timeout: float) -> list[str]:
        done = self.run(program, *options, timeout=timeout)
        if done.status and re.search("fatal: .*configuration (source|file)", done.complaint):
            raise UnconfiguredError("Slurm does not answer")
        if done.status:
            raise UnavailableError("Slurm does not answer")
        return [line for line in done.text.split("\n") if line and not line.startswith("CLUSTER: ")]

    def list_jobs(self, *options: str, timeout: float) -> list[Listed]:
        """This user's."""
        fields = "--Format=" + ":0\t,".join(_FIELDS.split()) + ":0"
        lines = self.ask("squeue", "--noheader", "--all", f"--user={os.geteuid()}", fields, *options, timeout=timeout)
        rows = (line.split("\t", len(Listed._fields) - 1) for line in lines)
        return [Listed(*row) for row in rows if len(row) == len(Listed._fields)]


def split_clusters(clusters: str) -> list[str]:
    """Ids repeat across clusters, so each is asked alone."""
    return [name for name in clusters.split(",") if name != "all"] or [""]


# By tag, the jobs that this process has submitted or polled, until it sees them end.
unfinished: dict[str, tuple[Controller, str]] = {}
