"""ssh that never prompts. The node program's session is the master, and rsync shares its connection."""

import shlex
import shutil
import tempfile
import weakref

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

    def master_command(self) -> list[str]:
        """Each master has a socket of its own, as one that was killed leaves its socket behind."""
        if not self._folder:
            self._folder = tempfile.mkdtemp(prefix="rigrun-ssh-", dir="/tmp")  # a socket's path must be short
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._masters += 1
        return [*self._command("yes"), self.destination, "bash -s"]

    def rsync_options(self) -> list[str]:
        shell = shlex.join(["bash", "-c", _SKIP_GREETING, "ssh", *self._command("no")])
        return ["--protect-args", "--blocking-io", "--rsh", shell, "--rsync-path", f"echo {_MARK}; exec rsync"]

    def _command(self, is_master: str) -> list[str]:
        settings = (*_SETTINGS, f"ControlMaster={is_master}", f"ControlPath={self._folder}/{self._masters}")
        return ["ssh", *(["-F", self._config] if self._config else []), *(f"-o{setting}" for setting in settings)]
