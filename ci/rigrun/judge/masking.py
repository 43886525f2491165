"""Overwrites secrets in what a job left. Its script masks only their plain spelling, and only if it lives to."""

import contextlib
import json
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

_BLOCK = 1 << 22
_SHORTEST = 4  # shorter text turns up by chance


def mask_files(folder: Path, secrets: Iterable[str]) -> None:
    spellings = sorted({spelling for secret in secrets for spelling in _spellings(secret)}, key=len, reverse=True)
    for parent, _, names in os.walk(folder) if spellings else ():
        for path in (Path(parent, name) for name in names if name not in ("job.sh", "status") or parent != str(folder)):
            if path.is_file() and not path.is_symlink():
                # One that another user owns must not cost the run its report.
                with contextlib.suppress(PermissionError):
                    _mask(path, spellings)
    for parent, folders, names in os.walk(folder / "files", topdown=False) if spellings else ():
        for name in (*folders, *names):
            with contextlib.suppress(PermissionError):
                _mask_name(Path(parent, name), spellings)


def _spellings(secret: str) -> set[bytes]:
    """As XML, JSON and URLs would write it, too. Each line of a longer secret counts by itself."""
    from html import escape
    from urllib.parse import quote

    lines = {secret, *(line.strip() for line in secret.splitlines() if len(line.strip()) >= _SHORTEST)}
    escaped = {escape(line, quote=False) for line in lines}
    attributes = {text.replace('"', "&quot;") for text in escaped}
    apostrophes = {text.replace("'", entity) for text in attributes for entity in ("&apos;", "&#39;", "&#x27;")}
    others = {text for line in lines for text in (json.dumps(line)[1:-1], quote(os.fsencode(line), safe=""))}
    return {os.fsencode(text) for text in lines | escaped | attributes | apostrophes | others}


def _mask(path: Path, spellings: list[bytes]) -> None:
    if not any(spelling in block for block in _overlapping(path, len(spellings[0])) for spelling in spellings):
        return
    _make_writable(path.parent)
    # A new file, because the job may have hard-linked this one to something that is not ours to change.
    masked = path.with_name(f".{path.name[:200]}.masked")
    with path.open("rb") as source, masked.open("wb") as target:
        held = b""
        while block := source.read(_BLOCK):
            held += block
            for spelling in spellings:
                held = held.replace(spelling, b"***")
            target.write(held[: -len(spellings[0])])
            held = held[-len(spellings[0]) :]
        target.write(held)
    shutil.copymode(path, masked)
    masked.replace(path)


def _mask_name(path: Path, spellings: list[bytes]) -> None:
    """The report names a job's JUnit files."""
    name = os.fsencode(path.name)
    for spelling in spellings:
        name = name.replace(spelling, b"xxx") if len(spelling) >= _SHORTEST else name
    masked = path.with_name(os.fsdecode(name))
    if masked != path:
        while os.path.lexists(masked):
            masked = masked.with_name(masked.name.replace("xxx", "xxxx", 1))
        _make_writable(path.parent)
        path.rename(masked)


def _make_writable(folder: Path) -> None:
    if not os.access(folder, os.W_OK):
        folder.chmod(folder.stat().st_mode | stat.S_IWUSR)


def _overlapping(path: Path, overlap: int) -> Iterable[bytes]:
    with path.open("rb") as file:
        block = b""
        while fresh := file.read(_BLOCK):
            block = block[-overlap:] + fresh
            yield block
