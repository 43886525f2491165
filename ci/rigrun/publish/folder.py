"""A folder as the destination. Others may be publishing to it, from other hosts too, so there is no lock."""

import filecmp
import os
import shutil
from pathlib import Path

from rigrun.publish.layout import Bundle, Published


def to_folder(bundles: list[Bundle], top: Path) -> list[Published]:
    return [_publish(bundle, top) for bundle in bundles]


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
    draft = target.with_name(f".rigrun-{os.urandom(8).hex()}")
    try:
        shutil.copyfile(file, draft)
        target.hardlink_to(draft)
    except FileExistsError:
        return _is_same(target, file)
    finally:
        draft.unlink(missing_ok=True)
    return True
