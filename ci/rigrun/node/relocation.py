"""Makes a copy of a work folder its own. Builds record absolute paths: in CMake's files, RPATHs and editable installs.

All work folders have paths of one length, so those bytes can be replaced in place, in binary files too. That fails
where they are packed in an archive: steps/strays.py deals with such files.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import stat
from typing import Iterator, Mapping, Sequence

from rigrun.node.places import with_place

_HAVE_CHECKSUMS = (b"PK\3\4", b"\x1f\x8b", b"PACK\0", b"DIRC\0")  # zip, gzip, and git's packs and index


def relocate(work: str, paths: Sequence[str], old: str, new: str) -> None:
    """`paths` are those that held `old` when the original was sealed. Their times stay, so that make does nothing."""
    for path in sorted(paths, reverse=True):  # a folder's content before the folder
        file = f"{work}/{path}"
        try:
            about = os.lstat(file)
        except FileNotFoundError:  # not all of a work folder is copied
            continue
        if stat.S_ISDIR(about.st_mode):
            os.renames(file, with_place(file, new))
            continue
        if stat.S_ISLNK(about.st_mode):
            target = os.readlink(file).replace(old, new)
            with _writable(os.path.dirname(file), os.lstat(os.path.dirname(file))):
                os.unlink(file)
                os.symlink(target, file)
        else:
            with _writable(file, about):
                _replace(file, os.fsencode(old), os.fsencode(new))
        os.utime(file, ns=(about.st_atime_ns, about.st_mtime_ns), follow_symlinks=False)


def relocate_pieces(work: str, pieces: Mapping[str, Sequence[tuple[int, int]]], new: str) -> None:
    """By file: what `pieces.find` found in the original."""
    for path, found in pieces.items():
        with contextlib.suppress(FileNotFoundError):
            about = os.stat(file := f"{work}/{path}")
            with _writable(file, about), open(file, "r+b", buffering=0) as opened:
                for offset, index in found:
                    os.pwrite(opened.fileno(), new[index].encode(), offset)
            os.utime(file, ns=(about.st_atime_ns, about.st_mtime_ns))


@contextlib.contextmanager
def _writable(path: str, about: os.stat_result) -> Iterator[None]:
    is_read_only = not about.st_mode & stat.S_IWUSR
    if is_read_only:
        os.chmod(path, about.st_mode | stat.S_IWUSR)
    yield
    if is_read_only:
        os.chmod(path, about.st_mode)


def _replace(path: str, old: bytes, new: bytes) -> None:
    descriptor = os.open(path, os.O_RDWR)
    try:
        with mmap.mmap(descriptor, 0, mmap.MAP_PRIVATE, mmap.PROT_READ) as content:
            at = -1 if content[:8].startswith(_HAVE_CHECKSUMS) else content.find(old)
            while at >= 0:
                os.pwrite(descriptor, new, at)
                at = content.find(old, at + len(old))
    finally:
        os.close(descriptor)
