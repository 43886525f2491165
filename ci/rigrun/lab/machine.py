"""What the lab needs from this machine: programs, free ports and a host name that means loopback."""

import contextlib
import os
import shutil
import socket
import sys
from pathlib import Path

from rigrun.errors import UserError

PACKAGES = {
    "slurmctld": "slurmctld",
    "slurmd": "slurmd",
    "sbatch": "slurm-client",
    "munged": "munge",
    "sshd": "openssh-server",
    "ssh": "openssh-client",
    "rsync": "rsync",
}
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"


def find_program(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}:{_SYSTEM_PATH}")


def search_path() -> str:
    """The PATH inside the lab: the system's, with Python and the lab's own programs wherever they are."""
    programs = {package: find_program(name) for name, package in PACKAGES.items()}
    if missing := [package for package, program in programs.items() if not program]:
        raise UserError(f"the lab lacks programs. On Debian or Ubuntu: apt-get install {' '.join(missing)}")
    system = _SYSTEM_PATH.split(":")
    others = [f"{sys.base_prefix}/bin", *(str(Path(program).parent) for program in programs.values() if program)]
    return ":".join([*dict.fromkeys(folder for folder in others if folder not in system), *system])


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        listeners = [held.enter_context(socket.socket()) for _ in range(count)]
        for listener in listeners:
            listener.bind(("127.0.0.1", 0))
        return [listener.getsockname()[1] for listener in listeners]


def loopback_address() -> str | None:
    """Slurm listens either everywhere or on the address of the host's name. This is that address, if it is private."""
    with contextlib.suppress(OSError):
        found = socket.getaddrinfo(socket.gethostname(), None, socket.AF_INET, socket.SOCK_STREAM)
        addresses = [str(entry[4][0]) for entry in found]
        if all(address.startswith("127.") for address in addresses):
            return addresses[0]
    return None
