"""A working tree or a plain folder as it is now: its commit, and what differs from that."""

import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from rigrun.stage.git import git, records, try_git
from rigrun.stage.mirror import check_out
from rigrun.stage.submodules import gitlinks

_NEVER_COPIED = ("__pycache__", ".rigrun")


class Snapshot(NamedTuple):
    folder: Path
    commit: str | None
    changes: dict[str, str | None]  # each path's content; None if it was deleted
    nested: dict[str, "Snapshot"]

    def content(self) -> object:
        changes = sorted((os.fsencode(path), content) for path, content in self.changes.items())
        return self.commit, changes, [(os.fsencode(path), inner.content()) for path, inner in self.nested.items()]

    def changed_paths(self) -> list[str]:
        inner = [f"{path}/{change}" for path, snapshot in self.nested.items() for change in snapshot.changed_paths()]
        return sorted([*self.changes, *inner])

    def copy_to(self, target: Path) -> None:
        if self.commit:
            check_out(self.folder, self.commit, target)
        for path in self.changes:
            remove(target / path)
        for path, content in self.changes.items():
            if content and (self.folder / path).is_symlink() | (self.folder / path).is_file():
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.folder / path, target / path, follow_symlinks=False)
        for path, snapshot in self.nested.items():
            snapshot.copy_to(target / path)


def snapshot(folder: Path) -> Snapshot:
    """Of a repository: tracked and unignored files, in submodules too."""
    commit = (folder / ".git").exists() and try_git(folder, "rev-parse", "-q", "--verify", "HEAD").text.strip()
    if not commit:
        listed = try_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        if not (paths := records(listed.text)):
            return plain_snapshot(folder)
        return _with_changes(folder, None, paths, [])
    status = git(folder, "status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=dirty")
    return _with_changes(folder, commit, [entry[3:] for entry in records(status)], gitlinks(folder))


def plain_snapshot(folder: Path, leave: Collection[Path] = ()) -> Snapshot:
    files = [path for path in _files(folder) if path not in leave]
    return Snapshot(folder, None, {str(path.relative_to(folder)): _content(path) for path in files}, {})


def _with_changes(folder: Path, commit: str | None, changed: list[str], submodules: Collection[str]) -> Snapshot:
    paths = [path.rstrip("/") for path in changed if not path.startswith(".rigrun/")]
    nested = {
        path: snapshot(folder / path)
        for path in sorted({*submodules, *paths})
        if (folder / path / ".git").exists() and not (folder / path).is_symlink()
    }
    changes = {path: f"commit {nested[path].commit}" if path in nested else _content(folder / path) for path in paths}
    return Snapshot(folder, commit, changes, nested)


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_symlink() or not path.is_dir():
            yield path
        elif path.name not in _NEVER_COPIED:
            yield from _files(path)


def _content(path: Path) -> str | None:
    if path.is_symlink():
        return f"link {os.fsencode(path.readlink()).hex()}"
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return f"{path.stat().st_mode & stat.S_IXUSR} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def remove(path: Path) -> None:
    """Never follows a link, not even one among the path's parents."""
    if path.parent.resolve() != path.parent:
        return
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
