"""What a tree holds, and how that differs from another. Paths are bytes: a file may have any name."""

import heapq
import os
import stat
import zlib
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

_MOST_PACKS = 100

# Mode, size, and git's name for the content (empty for a folder). The size tells a CRLF checkout from an LF one.
Entry = tuple[int, int, bytes]


class Repository(Struct, frozen=True):
    """A `.git` of one commit. It is made anew from this, as the original's packs differ from clone to clone."""

    commit: str
    objects: bytes  # the ids of all the commit's trees and blobs, a line each
    config: bytes
    packs: int = 1


class Manifest(Struct, frozen=True):
    entries: dict[bytes, Entry] = {}
    repositories: dict[bytes, Repository] = {}  # by the path of `.git`

    def sketch(self) -> str:
        """The lowest hashes of the names and of the contents: similar trees share most of them."""
        names = map(zlib.crc32, self.entries)
        contents = (zlib.crc32(path + entry[2]) for path, entry in self.entries.items() if entry[2])
        return " ".join(f"{value:08x}" for value in [*heapq.nsmallest(16, names), *heapq.nsmallest(48, contents)])


class Delta(NamedTuple):
    removed: list[bytes]
    sent: list[bytes]
    objects: dict[bytes, list[bytes]]  # for each repository that changed, those that its packs lack
    manifest: Manifest  # of the result


def difference(old: Manifest, new: Manifest) -> Delta:
    sent = [path for path, entry in new.entries.items() if old.entries.get(path) != entry]
    removed = [*(old.entries.keys() - new.entries.keys()), *(old.repositories.keys() - new.repositories.keys())]
    # A file that stays a file is left for rsync, which then sends only the parts that changed.
    removed += [path for path in sent if path in old.entries and not _same_kind(old, new, path)]
    objects, repositories = {}, {}
    for path, repository in new.repositories.items():
        before = old.repositories.get(path)
        if before and replace(before, packs=1) == repository:
            repositories[path] = before
            continue
        needed = {os.fsencode(repository.commit), *repository.objects.split()}
        lacking = needed.difference(before.objects.split()) if before else needed
        if before and before.packs < _MOST_PACKS and len(lacking) <= len(needed) / 2:
            repositories[path], objects[path] = replace(repository, packs=before.packs + 1), sorted(lacking)
        else:
            repositories[path], objects[path] = repository, sorted(needed)
            removed += [path] if before else []
    return Delta(sorted(removed), sent, objects, Manifest(new.entries, repositories))


def _same_kind(old: Manifest, new: Manifest, path: bytes) -> bool:
    return stat.S_IFMT(old.entries[path][0]) == stat.S_IFMT(new.entries[path][0])
