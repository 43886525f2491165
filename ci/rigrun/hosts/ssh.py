"""One multiplexed ssh connection, which never prompts and cannot outlive this process."""

import atexit
import os
import select
import shutil
import subprocess
import tempfile
import time

from rigrun.errors import UserError

SSH_FAILED = 255
_CONNECT_SECONDS = 15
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


class Connection:
    def __init__(self, destination: str, config: str | None) -> None:
        self.destination = destination
        self._config = config
        self._folder = ""
        self._master: subprocess.Popen[bytes] | None = None

    def command(self, role: str = "no") -> list[str]:
        """ssh and its options, without the destination."""
        settings = (*_SETTINGS, f"ControlMaster={role}", f"ControlPath={self._folder}/socket")
        return ["ssh", *(["-F", self._config] if self._config else []), *(f"-o{setting}" for setting in settings)]

    def open(self, timeout: float | None = None) -> str | None:
        """Connects, or connects again after a drop. Returns ssh's complaint if it cannot."""
        if self._master and self._master.poll() is None:
            return None
        self.close()
        self._folder = tempfile.mkdtemp(prefix="rigrun-ssh-", dir="/tmp")  # a socket's path must be short
        atexit.register(self.close)
        with tempfile.TemporaryFile() as errors:
            try:
                # `cat` ends when our end of its input closes, even if we are killed, and the connection with it.
                self._master = master = subprocess.Popen(
                    [*self.command("yes"), self.destination, "echo rigrun-ready; exec cat"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    start_new_session=True,
                )
            except FileNotFoundError:
                raise UserError("ssh was not found on this machine. Install OpenSSH's client.") from None
            if _becomes_ready(master, min(timeout or _CONNECT_SECONDS, _CONNECT_SECONDS)):
                return None
            self.close()
            errors.seek(0)
            return errors.read().decode(errors="replace").strip() or f"{self.destination} does not answer ssh"

    def close(self) -> None:
        if self._master:
            self._master.kill()
            self._master.communicate()
            self._master = None
        shutil.rmtree(self._folder, ignore_errors=True)
        atexit.unregister(self.close)


def _becomes_ready(master: subprocess.Popen[bytes], seconds: float) -> bool:
    deadline, heard = time.monotonic() + seconds, b""
    while master.stdout and select.select([master.stdout], [], [], max(0.0, deadline - time.monotonic()))[0]:
        more = os.read(master.stdout.fileno(), 4096)
        heard += more
        if not more or b"rigrun-ready" in heard:
            return bool(more)
    return False
