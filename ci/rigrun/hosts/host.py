"""A place where shell scripts run: this machine, or another over ssh."""

import os
from collections.abc import Sequence
from pathlib import Path

from rigrun.errors import UserError
from rigrun.hosts.process import Completed, run_program
from rigrun.load.cluster import Cluster, cache_folder, find_cluster, load_clusters

_START = "rigrun-answer\n"  # whatever a login script prints comes before this


class Host:
    """This machine."""

    def __init__(self, name: str, cluster: Cluster) -> None:
        self.name = name
        self.cluster = cluster
        self.root = cluster.root or str(cache_folder())  # as written; `Facts.root` is absolute

    def run(self, script: str, *, timeout: float | None = 120) -> Completed:
        """The script travels on standard input, where `ps` cannot see it. In braces, it runs whole or not at all."""
        done = self._shell(os.fsencode(f"{{\necho {_START}{script}\n}} </dev/null\n"), timeout)
        return done._replace(output=done.output.partition(_START.encode())[2])

    def ask(self, script: str, *, timeout: float | None = 120) -> list[list[str]]:
        """The tab-separated lines that a script prints, which must succeed."""
        done = self.run(script, timeout=timeout)
        if done.status:
            raise UserError(f"cluster '{self.name}': {done.complaint}")
        return [line.split("\t") for line in done.text.split("\n") if line]

    def rsync(self, arguments: Sequence[str | Path], *, feed: bytes = b"", timeout: float | None = None) -> Completed:
        """Among the arguments, a path of this host is spelt by `address`."""
        return run_program(["rsync", *arguments], feed=feed, timeout=timeout)

    def address(self, path: str) -> str:
        return path

    def _shell(self, script: bytes, timeout: float | None) -> Completed:
        return run_program(["bash", "-s"], feed=script, timeout=timeout)


def open_host(name: str, cluster: Cluster) -> Host:
    if not cluster.host:
        return Host(name, cluster)
    from rigrun.hosts.remote import RemoteHost

    return RemoteHost(name, cluster, cluster.host)


def named_hosts(names: Sequence[str]) -> list[Host]:
    """Those entries of the clusters file, once each."""
    clusters = load_clusters()
    return [open_host(name, find_cluster(name, clusters)) for name in dict.fromkeys(names)]
