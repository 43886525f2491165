"""A host that is reached over ssh."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from rigrun.hosts.host import Host
from rigrun.hosts.process import Completed, run_program
from rigrun.hosts.shell import fragment
from rigrun.hosts.ssh import SSH_FAILED, Connection
from rigrun.load.cluster import Cluster


class RemoteHost(Host):
    def __init__(self, name: str, cluster: Cluster, destination: str) -> None:
        super().__init__(name, cluster)
        self._connection = Connection(destination, cluster.ssh_config)

    def rsync(self, arguments: Sequence[str | Path], *, feed: bytes = b"", timeout: float | None = None) -> Completed:
        if failure := self._unreachable(timeout):
            return failure
        ssh = shlex.join(["bash", "-c", fragment("hosts/skip_greeting.sh"), "ssh", *self._connection.command()])
        transport = ["--protect-args", "--blocking-io", "--rsh", ssh, "--rsync-path", "echo rigrun-answer; exec rsync"]
        return super().rsync([*transport, *arguments], feed=feed, timeout=timeout)

    def address(self, path: str) -> str:
        return f"{self._connection.destination}:{path}"

    def _shell(self, script: bytes, timeout: float | None) -> Completed:
        return self._unreachable(timeout) or run_program(
            [*self._connection.command(), self._connection.destination, "bash -s"], feed=script, timeout=timeout
        )

    def _unreachable(self, timeout: float | None) -> Completed | None:
        complaint = self._connection.open(timeout)
        return Completed(SSH_FAILED, b"", complaint.encode()) if complaint else None
