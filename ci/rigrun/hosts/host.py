"""A cluster's way in: this machine, or another over ssh. All that happens there is a call to its node program."""

import threading
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ParamSpec, TypeVar

from rigrun.errors import UserError
from rigrun.hosts import program
from rigrun.hosts.channel import Channel
from rigrun.hosts.process import Completed, run_program
from rigrun.hosts.ssh import Ssh
from rigrun.load.cluster import Cluster, cache_folder, find_cluster, load_clusters

P = ParamSpec("P")
T = TypeVar("T")


class Host:
    def __init__(self, name: str, cluster: Cluster) -> None:
        self.name = name
        self.cluster = cluster
        self.root = cluster.root or str(cache_folder())  # as written; `Facts.root` is absolute
        self._ssh = Ssh(cluster.host, cluster.ssh_config) if cluster.host else None
        self._channel: Channel | None = None
        self._lock = threading.Lock()

    def connect(self) -> Channel:
        """Begins to connect, or to connect again after a drop."""
        with self._lock:
            if not self._channel or self._channel.is_closed.is_set():
                self._channel = self._open()
                weakref.finalize(self, self._channel.close)
            return self._channel

    def _open(self) -> Channel:
        if self.cluster.runs_in_place:
            return Channel(self.name, program.local_command("serve"))
        script = program.start_script(self.root, self.cluster.python, is_here=not self._ssh)
        has_failed = bool(self._channel and not self._channel.is_ready.is_set())
        command = self._ssh.master_command(has_failed=has_failed) if self._ssh else ["bash", "-s"]
        return Channel(self.name, command, script)

    def remote(self, function: Callable[P, T], timeout: float | None = 300) -> Callable[P, T]:
        """A function of `rigrun.node`, as it runs on this host."""

        def call(*arguments: P.args, **keywords: P.kwargs) -> T:
            try:
                value: T = self.connect().call(function, *arguments, **keywords).result(timeout)
            except TimeoutError:
                raise UserError(f"cluster '{self.name}': no answer within {timeout:.0f} s") from None
            return value

        return call

    def rsync(self, arguments: Sequence[str | Path], *, feed: bytes = b"", timeout: float | None = None) -> Completed:
        """Among the arguments, a path of this host is spelt by `address`. If the master has gone, ssh connects anew."""
        return run_program(
            ["rsync", *(self._ssh.rsync_options() if self._ssh else ()), *arguments], feed=feed, timeout=timeout
        )

    def attached(self, words: Sequence[str], has_terminal: bool) -> list[str]:
        """A command for this machine, which runs these words on the host with the caller's input and output."""
        return self._ssh.attached(words, has_terminal) if self._ssh else list(words)

    def address(self, path: str) -> str:
        return f"{self._ssh.destination}:{path}" if self._ssh else path


def named_hosts(names: Sequence[str]) -> list[Host]:
    """Those entries of the clusters file, once each."""
    clusters = load_clusters()
    return [Host(name, find_cluster(name, clusters)) for name in dict.fromkeys(names)]
