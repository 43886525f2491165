"""Makes a copy of a work folder its own. Builds record absolute paths: in CMake's files, RPATHs and editable installs.

All work folders have paths of one length, so those bytes can be replaced in place, in binary files too. That fails
where they are packed in an archive, or where a compiler has cut them in pieces: steps/strays.py deals with such files.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import stat
from typing import Iterable, Iterator, Sequence

from rigrun.node.archives import MAGICS, unpacked
from rigrun.node.files import read_blocks
from rigrun.node.places import with_place

_HAVE_CHECKSUMS = (b"PK\3\4", b"\x1f\x8b", b"PACK\0", b"DIRC\0")  # zip, gzip, and git's packs and index
_PIECE = 8  # bytes: the shortest that a compiler makes, but for a string's last
_OWN_NAME = 15  # the end of a place, which no other place shares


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


def is_packed(file: str) -> bool:
    with open(file, "rb") as opened:
        return opened.read(8).startswith(MAGICS)


def is_cut(file: str, place: str) -> bool:
    """Whether a compiled file holds pieces of the place, apart from whole ones."""
    whole, rest = os.fsencode(place), b""
    for _, block in read_blocks(file):
        rest = (rest[-2 * len(whole) :] + block).replace(whole, b"")
        if _has_piece(rest[: -len(whole)], whole[-_OWN_NAME:]):  # the next block may complete its end
            return True
    return _has_piece(rest[-2 * len(whole) :], whole[-_OWN_NAME:])


def _has_piece(content: bytes, name: bytes) -> bool:
    """Wherever the cuts fall, they spare one of the first two, which saves most searches."""
    is_likely = name[3:8] in content or name[7:12] in content
    return is_likely and any(name[at : at + _PIECE] in content for at in range(_PIECE))


def leads_to(file: str, place: str) -> bool:
    """Of one that is cut or packed. An archive is costly to read, and so is only read now."""
    return not is_packed(file) or _holds(unpacked(file), os.fsencode(place))


def _holds(blocks: Iterable[bytes], text: bytes) -> bool:
    window = b""
    return any(text in (window := window[-len(text) :] + block) for block in blocks)
