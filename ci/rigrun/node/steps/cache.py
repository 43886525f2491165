"""A cache entry is built at its final path by one job at a time, and counts only once it has its marker."""

from __future__ import annotations

import contextlib
import os
import threading
import time

from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.files import remove, touch, write_text
from rigrun.node.locks import acquire_lock, holder_of, sign
from rigrun.node.status import CACHED, HOSTNAME

_HEARTBEAT = 30
_ABANDONED_AFTER = 180


def claim(attempt: Attempt) -> None:
    job = attempt.job
    if not job.is_cached:
        return
    os.makedirs(f"{job.work}/claims", exist_ok=True)
    name, lock = f"build-{os.path.basename(job.work)}", None
    while not os.path.exists(f"{job.work}/complete"):
        lock = lock or acquire_lock(job, name)
        if lock and _take_turn(attempt, lock):
            sign(job, name)
            if not os.path.exists(f"{job.work}/complete"):
                return
        else:
            builder = "a job on another node" if lock else holder_of(job, name) or "another job"
            attempt.wait_for(f"the same build, by {builder}")
    touch(f"{job.work}/complete")
    if os.listdir(f"{job.work}/files"):
        attempt.copy(f"{job.work}/files", job.files)
    attempt.say(f"reused {job.work}")
    raise EndedEarly(CACHED)


def _take_turn(attempt: Attempt, lock: int) -> bool:
    """flock may not reach across nodes, so they take numbered turns: only one can make the next link."""
    claims, turn = f"{attempt.job.work}/claims", 0
    # The lock covers only those who see the same one, and a scheduler may give each job a /tmp of its own.
    owner = f"{HOSTNAME}:{os.fstat(lock).st_dev}:{os.fstat(lock).st_ino}"
    while os.path.islink(f"{claims}/{turn + 1}"):
        turn += 1
    last, ours = f"{claims}/{turn}", f"{claims}/{turn + 1}"
    is_elsewhere = turn and os.readlink(last) != owner and not os.path.exists(f"{last}.over")
    if is_elsewhere and time.time() - os.lstat(last).st_mtime <= _ABANDONED_AFTER:
        return False
    try:
        os.symlink(owner, ours)
    except FileExistsError:
        return False
    attempt.claim = ours
    threading.Thread(target=_heartbeat, args=[ours], daemon=True).start()
    return True


def _heartbeat(claim: str) -> None:
    """Tells other nodes that the build goes on, also while the supervisor removes or masks a large tree."""
    while True:
        time.sleep(_HEARTBEAT)
        with contextlib.suppress(OSError):
            os.utime(claim, follow_symlinks=False)


def seal(attempt: Attempt) -> None:
    job = attempt.job
    if job.is_cached and attempt.outcome.has_passed:
        remove(f"{job.work}/files")
        attempt.copy(job.files, f"{job.work}/files")
        write_text(f"{job.work}/complete", "")


def release(attempt: Attempt) -> None:
    if attempt.claim:
        with contextlib.suppress(OSError):
            write_text(f"{attempt.claim}.over", "")
