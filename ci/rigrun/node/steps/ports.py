"""Free TCP ports, from below the range that the kernel hands to outgoing connections."""

import os

from rigrun.node.attempt import Attempt
from rigrun.node.files import read_text
from rigrun.node.locks import acquire_lock

_PORTS = range(20000, 32000)


def take(attempt: Attempt) -> None:
    for variable in attempt.job.ports:
        while not _try_to_take(attempt, variable):
            attempt.wait_for("a free port")


def _try_to_take(attempt: Attempt, variable: str) -> bool:
    in_use = read_text("/proc/net/tcp") + read_text("/proc/net/tcp6")
    start = int.from_bytes(os.urandom(4), "big") % len(_PORTS)
    for port in (*_PORTS[start:], *_PORTS[:start]):
        if f":{port:04X} " not in in_use and acquire_lock(attempt.job, f"port-{port}"):
            attempt.env[variable] = str(port)
            return True
    return False
