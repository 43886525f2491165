"""The one secret masker: for streams, texts, files and their names."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import stat
from typing import Iterable

from rigrun.node.files import read_blocks

SHORTEST_SECRET = 4  # shorter text turns up by chance
_MASK = b"***"
_MASKED_AS_WRITTEN = ("job.sh", "status", "log")


class Masker:
    """Masks a stream that comes in pieces. Text that may be the start of a secret waits for the next piece."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets if secret for spelling in _spellings(secret)}
        # The longest first, as one secret may hold another.
        self.spellings = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
        self._held = [b""] * len(self.spellings)

    def feed(self, piece: bytes, *, is_last: bool = False) -> bytes:
        for index, spelling in enumerate(self.spellings):
            piece = (self._held[index] + piece).replace(spelling, _MASK)
            cut = len(piece) if is_last else _start_of_unfinished(piece, spelling)
            piece, self._held[index] = piece[:cut], piece[cut:]
        return piece

    def finish(self) -> bytes:
        return self.feed(b"", is_last=True)


def _start_of_unfinished(piece: bytes, spelling: bytes) -> int:
    at = piece.find(spelling[0], max(0, len(piece) - len(spelling) + 1))
    while at >= 0 and not spelling.startswith(piece[at:]):
        at = piece.find(spelling[0], at + 1)
    return at if at >= 0 else len(piece)


def _spellings(secret: str) -> set[bytes]:
    """As XML, JSON, URLs, Python and bash would write it, too. Each line of a longer secret counts by itself."""
    from html import escape
    from urllib.parse import quote

    lines = {secret, *(line.strip() for line in secret.splitlines() if len(line.strip()) >= SHORTEST_SECRET)}
    escaped = {escape(line, quote=False) for line in lines}
    attributes = {text.replace('"', "&quot;") for text in escaped}
    apostrophes = {text.replace("'", entity) for text in attributes for entity in ("&apos;", "&#39;", "&#x27;")}
    others = {text for line in lines for text in (json.dumps(line)[1:-1], quote(os.fsencode(line), safe=""))}
    others |= {repr(line)[1:-1] for line in lines} | {line.replace("'", "'\\''") for line in lines}
    others |= {re.sub(r'["$`\\]', r"\\\g<0>", line) for line in lines}
    return {os.fsencode(text) for text in lines | escaped | attributes | apostrophes | others}


def mask_text(text: str, secrets: Iterable[str]) -> str:
    return os.fsdecode(Masker(secrets).feed(os.fsencode(text), is_last=True))


def mask_files(folder: str, secrets: Iterable[str], *, with_log: bool = False) -> None:
    """Masks what a job left in an attempt's folder: files, links, and the names in its subfolders."""
    masker = Masker(secrets)
    spared = set(_MASKED_AS_WRITTEN) - ({"log"} if with_log else set())
    for parent, folders, names in os.walk(folder, topdown=False) if masker.spellings else ():
        for name in (*folders, *names):
            # One that another user owns must not cost the run its report.
            with contextlib.suppress(PermissionError):
                path = os.path.join(parent, name)
                if os.path.islink(path):
                    _mask_link(path, masker)
                elif os.path.isfile(path) and not (parent == folder and name in spared):
                    _mask_file(path, masker)
                if parent != folder:
                    _mask_name(parent, name, masker.spellings)


def _holds_secret(path: str, spellings: list[bytes]) -> bool:
    block = b""
    for fresh in read_blocks(path):
        block = block[-len(spellings[0]) :] + fresh
        if any(spelling in block for spelling in spellings):
            return True
    return False


def _mask_file(path: str, masker: Masker) -> None:
    if not _holds_secret(path, masker.spellings):
        return
    parent = os.path.dirname(path)
    _make_writable(parent)
    # A new file, because the job may have hard-linked this one to something that is not ours to change.
    masked = os.path.join(parent, f".masked.{os.urandom(8).hex()}")
    with open(masked, "xb") as target:
        target.writelines(map(masker.feed, read_blocks(path)))
        target.write(masker.finish())
    shutil.copystat(path, masked)
    os.replace(masked, path)


def _mask_link(path: str, masker: Masker) -> None:
    target = os.readlink(os.fsencode(path))
    masked = masker.feed(target, is_last=True)
    if masked != target:
        _make_writable(os.path.dirname(path))
        os.unlink(path)
        os.symlink(masked, os.fsencode(path))


def _mask_name(parent: str, name: str, spellings: list[bytes]) -> None:
    """The report names a job's JUnit files."""
    encoded = os.fsencode(name)
    for spelling in spellings:
        encoded = encoded.replace(spelling, b"xxx")
    masked = os.fsdecode(encoded)
    if masked != name:
        while os.path.lexists(os.path.join(parent, masked)):
            masked = masked.replace("xxx", "xxxx", 1)
        _make_writable(parent)
        os.rename(os.path.join(parent, name), os.path.join(parent, masked))


def _make_writable(folder: str) -> None:
    if not os.access(folder, os.W_OK):
        os.chmod(folder, os.stat(folder).st_mode | stat.S_IWUSR)
