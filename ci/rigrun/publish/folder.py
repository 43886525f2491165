"""A folder as the destination. Others may be publishing to it, from other hosts too, so there is no lock."""

import filecmp
import os
import shutil
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from rigrun.publish.index import FOREIGN, INDEX, content_of, index_of, is_foreign
from rigrun.publish.layout import Bundle, Published
from rigrun.publish.reports import Found, in_folder, stamps_in


def to_folder(bundles: list[Bundle], top: Path, warn: Callable[[str], None]) -> list[Published]:
    published = [_publish(bundle, top) for bundle in bundles]
    try:
        if is_foreign(content_of(top / INDEX)):
            warn(f"{top}: {FOREIGN}")
        elif published:
            _keep_index(top)
    except PermissionError as error:  # a shared folder may let us add files, yet not replace another user's
        warn(f"{top / INDEX} is out of date: {error.strerror}.")
    return published


def _keep_index(top: Path) -> None:
    """A slow publisher may replace a newer index with its own, so each looks again once it has written."""

    def read(seen: Container[str], warn: Callable[[str], None]) -> Iterator[Found]:
        return ((stamp, os.path.relpath(folder, top), report) for stamp, folder, report in in_folder(top, seen, warn))

    indexed = None
    while indexed != (indexed := stamps_in(top, lambda _: None)):
        draft = _draft_beside(top / INDEX)
        try:
            draft.write_bytes(index_of(read, content_of(top / INDEX)))
            draft.replace(top / INDEX)
        finally:
            draft.unlink(missing_ok=True)


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".rigrun-{os.urandom(8).hex()}")


def _publish(bundle: Bundle, top: Path) -> Published:
    tries = bundle.tries()
    while True:
        placed = next(tries)
        if any(_is_taken(top / path, file) for path, file in placed.files.items()):
            continue
        missing = {path: file for path, file in placed.files.items() if not (top / path).exists()}
        if all(_add(top / path, file) for path, file in missing.items()):
            return Published(placed, is_new=bool(missing))


def _is_taken(target: Path, file: Path) -> bool:
    try:
        target.lstat()
    except FileNotFoundError:
        return False
    except NotADirectoryError:
        return True
    return not _is_same(target, file)


def _is_same(target: Path, file: Path) -> bool:
    return target.is_file() and filecmp.cmp(target, file, shallow=False)


def _add(target: Path, file: Path) -> bool:
    """False if another publisher got there first. A link appears whole, and never replaces a file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(target)
    try:
        shutil.copyfile(file, draft)
        target.hardlink_to(draft)
    except FileExistsError:
        return _is_same(target, file)
    finally:
        draft.unlink(missing_ok=True)
    return True
