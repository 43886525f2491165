"""A cache entry is built at its final path by one job at a time. It counts once complete, while its seal holds."""

from __future__ import annotations

import contextlib
import hashlib
import os

from rigrun.node import given, heartbeat, seals
from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.errors import NodeError
from rigrun.node.files import read_text, remove, touch, write_text
from rigrun.node.job import Cache
from rigrun.node.locks import acquire_lock, holder_of, sign
from rigrun.node.places import ENDING
from rigrun.node.reasons import Reason
from rigrun.node.shell import with_variables
from rigrun.node.status import CACHED, HOSTNAME
from rigrun.node.steps import tree

_LAYOUT = "4"


def find_entry(cache: Cache, site_setup: str, image_id: str = "") -> str:
    facts = [_LAYOUT, cache.key, image_id, given.fingerprint(cache.given, site_setup)]
    return f"{cache.builds}/{_name(facts)}"


def _name(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


def _work_in(entry: str) -> str:
    """No part of a place repeats another, or a piece of it could be either."""
    return f"{entry}/{_name(os.path.basename(entry))}{ENDING}"


def _is_reusable(entry: str) -> bool:
    return os.path.exists(f"{entry}/complete") and not seals.check(_work_in(entry))


def is_built(cache: Cache, site_setup: str) -> bool:
    return _is_reusable(find_entry(cache, site_setup))


def claim(attempt: Attempt) -> None:
    job = attempt.job
    if not job.cache:
        return
    try:
        entry = find_entry(job.cache, with_variables(job.site_setup, job.env), attempt.evidence.image_id)
    except NodeError as error:
        raise EndedEarly(Reason.SETUP, str(error)) from None
    attempt.job = job._replace(work=_work_in(entry))
    with contextlib.suppress(OSError):
        write_text(f"{job.run.folder}/uses", f"{entry}\n", os.O_APPEND)  # for `invoke clean`
    os.makedirs(f"{entry}/claims", exist_ok=True)
    touch(f"{entry}/complete")
    name, lock = f"build-{os.path.basename(entry)}", None
    while not _is_reusable(entry):
        lock = lock or acquire_lock(job, name)
        if lock and _take_turn(attempt, f"{entry}/claims", lock):
            sign(job, name)
            if not _is_reusable(entry):
                _begin(attempt, entry, job.work)
                return
        else:
            builder = "a job on another node" if lock else holder_of(job, name) or "another job"
            attempt.wait_for(f"the same build, by {builder}")
    _reuse(attempt)


def _begin(attempt: Attempt, entry: str, usual_work: str) -> None:
    """The link and the tag let `unfinished_build` find it, if this supervisor is killed."""
    if os.path.exists(f"{entry}/complete"):
        attempt.say(f"{entry} was written to after it was built, so it is built anew")
    for path in (f"{entry}/complete", f"{entry}/builder", usual_work):
        remove(path)
    write_text(f"{entry}/builder", attempt.job.tag)
    os.makedirs(os.path.dirname(usual_work), exist_ok=True)
    os.symlink(attempt.job.work, usual_work)


def unfinished_build(usual_work: str, tag: str) -> str | None:
    entry = os.path.dirname(os.path.realpath(usual_work))
    is_ours = read_text(f"{entry}/builder") == tag and not os.path.exists(f"{entry}/complete")
    return _work_in(entry) if is_ours else None


def _reuse(attempt: Attempt) -> None:
    job, seal = attempt.job, seals.read(attempt.job.work)
    if not seal:
        raise EndedEarly(Reason.SETUP, f"{job.work} was removed just now")
    if os.listdir(f"{job.work}/files"):
        attempt.copy(f"{job.work}/files", job.files)
    tree.record_seal(attempt, seal)
    attempt.say(f"reused {os.path.dirname(job.work)}")
    raise EndedEarly(CACHED)


def _take_turn(attempt: Attempt, claims: str, lock: int) -> bool:
    """flock may not reach across nodes, so they take numbered turns: only one can make the next link."""
    turn = 0
    # The lock covers only those who see the same one, and a scheduler may give each job a /tmp of its own.
    owner = f"{HOSTNAME}:{os.fstat(lock).st_dev}:{os.fstat(lock).st_ino}"
    while os.path.islink(f"{claims}/{turn + 1}"):
        turn += 1
    last, ours = f"{claims}/{turn}", f"{claims}/{turn + 1}"
    is_elsewhere = turn and os.readlink(last) != owner and not os.path.exists(f"{last}.over")
    if is_elsewhere and not heartbeat.is_abandoned(last):
        return False
    try:
        os.symlink(owner, ours)
    except FileExistsError:
        return False
    attempt.claim = ours
    heartbeat.keep_fresh(ours)
    return True


def complete(attempt: Attempt) -> None:
    if attempt.job.cache and attempt.outcome.has_passed:
        write_text(f"{os.path.dirname(attempt.job.work)}/complete", "")


def release(attempt: Attempt) -> None:
    if attempt.claim:
        with contextlib.suppress(OSError):
            write_text(f"{attempt.claim}.over", "")
