"""Shows other hosts that a process lives, through the time of a file."""

import contextlib
import os
import threading
import time

_EVERY = 30
_ABANDONED_AFTER = 180


def keep_fresh(path: str) -> None:
    """In a thread, so also while the process is busy."""

    def beat() -> None:
        while True:
            time.sleep(_EVERY)
            with contextlib.suppress(OSError):
                os.utime(path, follow_symlinks=False)

    threading.Thread(target=beat, daemon=True).start()


def is_abandoned(path: str) -> bool:
    return time.time() - os.lstat(path).st_mtime > _ABANDONED_AFTER
