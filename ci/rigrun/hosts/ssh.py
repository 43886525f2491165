"""ssh that never prompts. All goes through one master: the user's if it is live, or else the node program's session."""

import shlex
import shutil
import tempfile
import weakref
from collections.abc import Sequence

from rigrun.hosts.process import run_program

_SETTINGS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ControlPersist=no",
    "RequestTTY=no",
    "RemoteCommand=none",
    "ForwardAgent=no",
    "ClearAllForwardings=yes",
)
_MARK = "rigrun-answer"
# rsync would take what a login script prints for its protocol.
_SKIP_GREETING = f'exec "$@" > >(while IFS= read -r line; do [[ $line != *{_MARK} ]] || exec cat; done)'


class Ssh:
    def __init__(self, destination: str, config: str | None) -> None:
        self.destination = destination
        self._config = config
        self._folder = ""
        self._masters = 0
        self._uses_users_master = False

    def master_command(self, *, has_failed: bool = False) -> list[str]:
        """Only the user's master gets past a second factor. It may outlive its link, so a failure tries our own."""
        self._uses_users_master = not (has_failed and self._uses_users_master) and self._is_users_master_live()
        if not self._folder:
            self._folder = tempfile.mkdtemp(prefix="rigrun-ssh-", dir="/tmp")  # a socket's path must be short
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._masters += 1  # a socket for each, as one that was killed leaves its socket behind
        return [*self._command("yes"), self.destination, "bash -s"]

    def rsync_options(self) -> list[str]:
        shell = shlex.join(["bash", "-c", _SKIP_GREETING, "ssh", *self._command("no")])
        return ["--protect-args", "--blocking-io", "--rsh", shell, "--rsync-path", f"echo {_MARK}; exec rsync"]

    def attached(self, words: Sequence[str], has_terminal: bool) -> list[str]:
        program, *options = self._command("no")
        terminal = ["-oRequestTTY=force", "-q"] * has_terminal  # of two settings, the first counts
        return [program, *terminal, *options, self.destination, f"exec {shlex.join(words)}"]

    def _is_users_master_live(self) -> bool:
        return not run_program([*self._ssh(), "-O", "check", self.destination], timeout=2).status

    def _command(self, is_master: str) -> list[str]:
        if self._uses_users_master:
            return self._ssh(*_SETTINGS, "ControlMaster=no")
        return self._ssh(*_SETTINGS, f"ControlMaster={is_master}", f"ControlPath={self._folder}/{self._masters}")

    def _ssh(self, *settings: str) -> list[str]:
        return ["ssh", *(["-F", self._config] if self._config else []), *(f"-o{setting}" for setting in settings)]
