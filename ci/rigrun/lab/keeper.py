"""A program that runs a daemon and adopts its orphans, so that all that the daemon started can be found below it."""

import contextlib
import ctypes
import os
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36

if __name__ == "__main__":
    if os.fork():
        os._exit(0)
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    to_log, ignored = [(os.POSIX_SPAWN_DUP2, 2, 1)], signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
    daemon = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=to_log, setsigdef=ignored)
    print(os.getpid(), daemon, flush=True)
    os.close(1)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
