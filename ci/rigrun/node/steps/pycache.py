"""Hands a working tree's bytecode from one test job to the next, as a developer's own `__pycache__` folders do.

Every job has a new tree, and would otherwise spend seconds on compiling the project and rewriting its asserts.
A file is given back only to a source with the same text.
"""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import os
import re
import stat
import struct

from rigrun.node import install
from rigrun.node.attempt import Attempt
from rigrun.node.files import walk
from rigrun.node.places import place_of

_COMPILED = re.compile(r"(.*/|)__pycache__/([^/.]+)\.[^/]+\.pyc")


def _store(attempt: Attempt) -> str | None:
    job = attempt.job
    is_wanted = job.project and job.project.keeps_bytecode and job.has_results and not job.secrets
    return f"{os.path.dirname(job.venv)}/pycache" if is_wanted and job.venv else None


def _source_of(tree: str, path: str) -> str:
    return os.path.join(tree, _COMPILED.sub(r"\1\2.py", path))


def _bytes_of(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def _digest(source: str) -> bytes:
    return hashlib.sha256(_bytes_of(source)).digest()


def _stamp(about: os.stat_result) -> bytes:
    """What follows the magic number, in a file that is valid for a source of this time and size."""
    return struct.pack("<III", 0, int(about.st_mtime) & 0xFFFFFFFF, about.st_size & 0xFFFFFFFF)


def _read(store: str) -> dict[str, tuple[bytes, bytes, bytes]]:
    """By path: the digest of its source, the place of the tree that it names, and its content."""
    with contextlib.suppress(OSError, EOFError, ValueError):
        return dict(marshal.loads(_bytes_of(store)))
    return {}


def restore(attempt: Attempt) -> None:
    store, tree, place = _store(attempt), attempt.job.tree, os.fsencode(place_of(attempt.job.work))
    for path, (digest, old_place, content) in _read(store).items() if store else ():
        source = _source_of(tree, path)
        with contextlib.suppress(OSError):
            if _digest(source) == digest and os.path.realpath(source).startswith(os.path.realpath(tree) + "/"):
                stamp = _stamp(os.stat(source))
                os.makedirs(os.path.dirname(f"{tree}/{path}"), exist_ok=True)
                with open(f"{tree}/{path}", "xb") as file:
                    file.write(content[:4] + stamp + content[16:].replace(old_place, place))


def keep(attempt: Attempt) -> None:
    store, tree, place = _store(attempt), attempt.job.tree, os.fsencode(place_of(attempt.job.work))
    if not store or attempt.is_cancelled:
        return
    kept = {}
    with contextlib.suppress(OSError):  # the venv may be another user's
        for path, about in walk(tree, skip_unreadable=True):
            if _COMPILED.fullmatch(path) and stat.S_ISREG(about.st_mode) and os.path.isfile(_source_of(tree, path)):
                source, content = _source_of(tree, path), _bytes_of(f"{tree}/{path}")
                found = os.stat(source)
                if content[4:16] == _stamp(found) and found.st_ctime_ns <= about.st_mtime_ns:  # not edited since
                    kept[path] = _digest(source), place, content
        before = {(path, it[0]) for path, it in _read(store).items()}
        if not before.issuperset((path, it[0]) for path, it in kept.items()):
            install.store(marshal.dumps(kept, 4), store)
