"""Takes what must come back out of the job's tree, which may be gone before anyone reads it."""

from __future__ import annotations

import os
import shutil
import stat
from typing import Iterator

from rigrun.node.attempt import Attempt
from rigrun.node.files import mounts_below, walk
from rigrun.node.job import Job
from rigrun.node.places import place_of
from rigrun.node.steps.tree import is_as_copied

_RESULTS = (".xml", ".json")


def copy_linked(attempt: Attempt) -> None:
    """A link from $JOB_DIR into a tree that may go becomes what it leads to. So does $JOB_DIR itself."""
    job, borrowed = attempt.job, {}
    given = [f"{job.work}/copies", *attempt.seals]
    inside = (f"{job.files}/{path}" for path, _ in walk(job.files, skip_unreadable=True))
    for link in list(filter(os.path.islink, [job.files, *inside])):
        target = os.path.realpath(link)
        is_given = any(_is_inside(target, folder) for folder in given)
        may_go = (is_given or _is_inside(target, job.tree)) and os.path.exists(target)
        if may_go and not _is_inside(os.path.dirname(link), job.tree):
            os.unlink(link)
            attempt.copy(target, link, is_cleanup=True)
            if is_given and os.stat(target).st_mtime < attempt.started:
                below = [f"/{path}" for path, _ in _results_in(link)] or [""]
                borrowed.update({os.path.relpath(link + it, job.files): os.path.basename(target) + it for it in below})
    attempt.evidence = attempt.evidence._replace(stale=borrowed)


def keep_logs(attempt: Attempt) -> None:
    job = attempt.job
    for pattern in job.logs:
        from pathlib import Path  # unlike glob's, its `**` follows no link, so it cannot loop

        for path in Path(job.tree).glob(pattern):
            name = str(path.relative_to(job.tree))
            # A link may lead to a log that an earlier run left, and one that is unchanged tells of another job.
            if path.is_file() and _is_inside(str(path), job.tree) and not is_as_copied(job, name, path.stat()):
                target = Path(job.folder, "logs", name)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)


def _is_inside(path: str, folder: str) -> bool:
    """And not in something that is mounted there."""
    parent, name = os.path.split(folder)
    inner = os.path.relpath(os.path.realpath(path), os.path.realpath(parent)) + "/"
    return inner.startswith(f"{name}/") and not inner.startswith(tuple(f"{mount}/" for mount in mounts_below(parent)))


def find_stale(attempt: Attempt) -> None:
    """Results that only copy a file which the tree came with."""
    job = attempt.job
    if not (job.has_results and job.origin):
        return
    by_size: dict[int, list[str]] = {}
    for path, about in walk(job.files, skip_unreadable=True):
        if stat.S_ISREG(about.st_mode) and about.st_size and path.lower().endswith(_RESULTS):
            by_size.setdefault(about.st_size, []).append(path)
    stale = {
        path: original
        for original, about in (_results_in(job.origin) if by_size else ())
        for path in by_size.get(about.st_size, ())
        if _is_copy(job, f"{job.files}/{path}", original)
    }
    attempt.evidence = attempt.evidence._replace(stale={**attempt.evidence.stale, **stale})


def _results_in(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    for parent, _, names in os.walk(folder):  # it looks at no file, which makes it quicker than `walk`
        for file in (f"{parent}/{name}" for name in names if name.lower().endswith(_RESULTS)):
            yield file[len(folder) + 1 :], os.lstat(file)


def _is_copy(job: Job, result: str, original: str) -> bool:
    """A job that wrote the original anew made this result, even if it came out the same."""
    in_tree = f"{job.tree}/{original}"
    left = os.lstat(in_tree if os.path.lexists(in_tree) else result)  # it may have been moved
    if not is_as_copied(job, original, left):
        return False
    own, parents = (os.fsencode(place_of(work)) for work in (job.work, job.parent or job.work))
    with open(result, "rb") as copy, open(f"{job.origin}/{original}", "rb") as file:
        return copy.read().replace(own, parents) == file.read()
