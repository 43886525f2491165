"""A working tree or a plain folder as it is now: its commit, and what differs from that."""

import contextlib
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from rigrun.errors import UserError
from rigrun.hosts.process import run_program
from rigrun.load.cluster import cache_folder
from rigrun.node import files
from rigrun.plan.job import digest
from rigrun.stage import lfs
from rigrun.stage.git import git, records, try_git
from rigrun.stage.listing import NEVER_COPIED, leads_out, list_files, outside
from rigrun.stage.mirror import check_out
from rigrun.stage.store import stored_tree
from rigrun.stage.submodules import gitlinks


class Snapshot(NamedTuple):
    folder: Path
    commit: str | None
    changes: dict[str, str | None]  # each path's content; None if it was deleted
    nested: dict[str, "Snapshot"]
    mounts: frozenset[str] = frozenset()  # nothing is read there

    def content(self) -> object:
        changes = sorted((os.fsencode(path), content) for path, content in self.changes.items())
        return self.commit, changes, [(os.fsencode(path), inner.content()) for path, inner in self.nested.items()]

    def changed_paths(self) -> list[str]:
        inner = [f"{path}/{change}" for path, snapshot in self.nested.items() for change in snapshot.changed_paths()]
        return sorted([*self.changes, *inner])

    def copy_to(self, target: Path, tags: Mapping[str, str] | None = None, *, may_link: bool = False) -> None:
        """With `may_link`, nothing will be written into the copy's files, so an edit costs no new checkout."""
        if self.commit:
            (_link_checkout if may_link else check_out)(self.folder, self.commit, target, tags)
            large = set(outside(self.mounts, lfs.pointers(target))) - self.changes.keys()
            lfs.mark_clean(target, large)
            for path in large:
                if not (self.folder / path).is_file():
                    raise UserError(f"{self.folder} is a sparse checkout that lacks {path}, a Git LFS file.")
                mode = (target / path).stat().st_mode
                (target / path).unlink()
                shutil.copyfile(self.folder / path, target / path)
                (target / path).chmod(mode)
        for path in self.changes:
            remove(target / path)
        for path, content in self.changes.items():
            if content is None and self.commit:
                with contextlib.suppress(OSError):  # as git does, drop the folders that a deletion leaves empty
                    os.removedirs((target / path).parent)
            elif content and path not in self.nested:
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.folder / path, target / path, follow_symlinks=not content.startswith("link"))
                if _content(target / path) != content:
                    raise UserError(f"{self.folder / path} changed while it was being copied. Run again.")
        for path, snapshot in self.nested.items():
            snapshot.copy_to(target / path, may_link=may_link)


def _link_checkout(repository: Path, commit: str, target: Path, tags: Mapping[str, str] | None) -> None:
    checkout = stored_tree(digest(["checkout", commit, tags]), lambda it: check_out(repository, commit, it, tags))
    if run_program(["cp", "-alT", checkout.path, target]).status:  # a file system without hard links
        remove(target)
        check_out(repository, commit, target, tags)
    else:
        (target / ".git/config").unlink()  # submodules are registered there
        shutil.copy2(checkout.path / ".git/config", target / ".git")


def snapshot(folder: Path, *, follow_links: bool = True) -> Snapshot:
    """Of a repository: tracked and unignored files, in submodules too."""
    commit = (folder / ".git").exists() and try_git(folder, "rev-parse", "-q", "--verify", "HEAD").text.strip()
    if not commit:
        return plain_snapshot(folder, follow_links=follow_links)
    lfs.refuse_pointers(folder)
    status = git(folder, "status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=dirty")
    venvs = re.findall(r"(?:^|\0)\?\? ([^\0]+)/pyvenv\.cfg(?=\0)", status)  # that git was not told to ignore
    changed = [entry[3:] for entry in records(status) if not entry.startswith(tuple(f"?? {it}/" for it in venvs))]
    return _with_changes(folder, commit, changed + _unwatched(folder), gitlinks(folder), follow_links)


def _unwatched(folder: Path) -> list[str]:
    """Files whose edits `git status` was told to overlook, with assume-unchanged or skip-worktree."""
    flagged = re.findall(r"\0[hsS] ([^\0]+)", "\0" + git(folder, "ls-files", "-v", "-z"))
    return [path for path in flagged if (folder / path).is_file()]


def plain_snapshot(folder: Path, leave: Collection[Path] = (), *, follow_links: bool = True) -> Snapshot:
    """Without a repository of its own."""
    left = {cache_folder().resolve(), *(path.parent.resolve() / path.name for path in leave)}
    empty = Snapshot(folder, None, {}, {}, frozenset(files.mounts_below(folder)))
    return _adding(empty, list_files(folder, left, follow_links=follow_links), follow_links)


def _adding(state: Snapshot, found: Iterable[tuple[str, Path]], follow_links: bool) -> Snapshot:
    changes, nested = dict(state.changes), dict(state.nested)
    for name, real in sorted(found):
        changes[name] = _content(real)
        if not changes[name] and real.is_dir():
            nested[name] = snapshot(real, follow_links=follow_links)
            changes[name] = f"commit {nested[name].commit}"
    return state._replace(changes=changes, nested=nested)


def folder_snapshot(folder: Path) -> Snapshot:
    """Like `plain_snapshot`, but the top of a repository stays one: of its commit alone, without its settings."""
    state = snapshot(folder)
    if not state.commit:
        return state
    changes = {path: it for path, it in state.changes.items() if NEVER_COPIED.isdisjoint(path.split("/"))}
    candidates = outside(state.mounts, {*tracked_links(folder), *changes})
    links = [name for name in candidates if leads_out(folder / name, folder)]
    return _adding(state._replace(changes=changes), ((name, (folder / name).resolve()) for name in links), True)


def tracked_links(folder: Path) -> list[str]:
    return re.findall(r"\x00120000 \w+ \d\t([^\0]+)", "\0" + git(folder, "ls-files", "--stage", "-z"))


def files_snapshot(folder: Path, paths: Iterable[str]) -> Snapshot:
    """Of these files alone. Links are followed."""
    return Snapshot(folder, None, {path: _content((folder / path).resolve()) for path in paths}, {})


def _with_changes(
    folder: Path, commit: str, changed: list[str], submodules: Collection[str], follow_links: bool
) -> Snapshot:
    own = (".rigrun/", f"{os.path.relpath(cache_folder(), folder)}/")
    mounts = frozenset(files.mounts_below(folder))
    paths = outside(mounts, (path.rstrip("/") for path in changed if not path.startswith(own)))
    nested = {
        path: snapshot(folder / path, follow_links=follow_links)
        for path in sorted({*outside(mounts, submodules), *paths})
        if (folder / path / ".git").exists() and not (folder / path).is_symlink()
    }

    def content(path: str) -> str | None:
        if path in nested:
            return f"commit {nested[path].commit}"
        return None if is_behind_link(folder / path) else _content(folder / path)

    return Snapshot(folder, commit, {path: content(path) for path in paths}, nested, mounts)


def _content(path: Path) -> str | None:
    """Its kind and its blob."""
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    kind = "link" if stat.S_ISLNK(found.st_mode) else found.st_mode & stat.S_IXUSR
    return f"{kind} {blob}" if (blob := blob_id(path, found)) else None


def blob_id(path: Path, found: os.stat_result) -> str | None:
    """git's name for the content of a file or a link."""
    name = hashlib.sha1(b"blob %d\0" % found.st_size)
    if stat.S_ISLNK(found.st_mode):
        name.update(bytes(path.readlink()))
    elif stat.S_ISREG(found.st_mode):
        with path.open("rb", buffering=0) as file:
            while chunk := file.read(2**16):
                name.update(chunk)
    else:
        return None
    return name.hexdigest()


def is_behind_link(path: Path) -> bool:
    return os.path.realpath(path.parent) != str(path.parent)


def remove(path: Path) -> None:
    """Never follows a link, not even one among the path's parents."""
    if is_behind_link(path):
        return
    if os.path.lexists(path):
        files.remove(str(path))
