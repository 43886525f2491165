"""A place where shell scripts run."""

import os

from rigrun.errors import UserError
from rigrun.hosts.process import Completed, run_program
from rigrun.load.cluster import Cluster, cache_folder


class Host:
    def __init__(self, name: str, cluster: Cluster) -> None:
        self.name = name
        self.cluster = cluster
        self.root = cluster.root or str(cache_folder())

    def run(self, script: str, *, timeout: float | None = 120) -> Completed:
        """The script travels on standard input, where `ps` cannot see it. In braces, it runs whole or not at all."""
        return run_program(["bash", "-s"], feed=os.fsencode(f"{{\n{script}\n}} </dev/null\n"), timeout=timeout)

    def ask(self, script: str, *, timeout: float | None = 120) -> list[list[str]]:
        """The tab-separated lines that a script prints, which must succeed."""
        done = self.run(script, timeout=timeout)
        if done.status:
            raise UserError(f"cluster '{self.name}': {done.complaint}")
        return [line.split("\t") for line in done.text.split("\n") if line]
