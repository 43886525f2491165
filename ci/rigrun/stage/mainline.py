"""Tells a repository's mainline, which is its default branch, from work that is not merged into it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from rigrun.load.project import repository_of
from rigrun.stage.git import git, records, try_git
from rigrun.stage.listing import NEVER_COPIED, is_ignored, leads_out, printable
from rigrun.stage.snapshot import tracked_links

_USUAL_NAMES = ("main", "master", "trunk")


def default_branch(url: str) -> str | None:
    """The HEAD of a repository with a working tree is only the branch that somebody has checked out."""
    folder = Path(unquote(url.removeprefix("file://")) if url.startswith("file://") else url)
    if folder.is_absolute() and try_git(folder, "rev-parse", "--is-bare-repository").text.strip() == "false":
        ref = _mainline_ref(folder)
        return ref and re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref)
    listed = try_git(Path("/"), "ls-remote", "--symref", "--", url, "HEAD").text
    return found[1] if (found := re.search(r"(?m)^ref: refs/heads/(\S+)\tHEAD$", listed)) else None


def _mainline_ref(repository: Path, stated: str | None = None) -> str | None:
    """That of a remote comes first: a local commit that was never pushed is not merged."""
    listed = git(repository, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
    refs = {name: target or name for name, _, target in (line.partition(" ") for line in listed.splitlines())}
    remotes = dict.fromkeys(["origin", *(name.split("/")[2] for name in refs if name.startswith("refs/remotes/"))])
    places = [*(f"refs/remotes/{remote}" for remote in remotes), "refs/heads"]
    choices = (f"{place}/{name}" for place in places for name in ("HEAD", stated, *_USUAL_NAMES) if name)
    sole = next(iter(refs)) if len(refs) == 1 and listed.startswith("refs/heads/") else None
    return next((refs[choice] for choice in choices if choice in refs), sole)


def fork_from_mainline(repository: Path, commit: str) -> str | None:
    """The latest commit that both have."""
    ref = (repository / ".git").exists() and _mainline_ref(repository)
    return (ref and try_git(repository, "merge-base", commit, ref).text.strip()) or None


def up_to_date(top: Path, ref: str) -> str:
    """The remote's branch of that name, if the local one is missing, or lacks a part of it that HEAD has."""
    tip = try_git(top, "show-ref", "--verify", "--hash", f"refs/remotes/origin/{ref}").text.strip()
    fork = tip and try_git(top, "merge-base", "HEAD", tip).text.strip()
    is_stale = fork and try_git(top, "merge-base", "--is-ancestor", "--end-of-options", fork, ref).status
    return f"origin/{ref}" if is_stale else ref


def why_behind(top: Path, head: str, stated: dict[str | None, str]) -> str:
    """An older commit's pass says nothing of the mainline now. CI's commit was the tip when its run began."""
    ref = None if head in stated else _mainline_ref(top)
    is_behind = ref and git(top, "rev-list", "--max-count=1", f"{head}..{ref}", "--").strip()
    return f"{head[:12]} is behind {ref.split('/', 2)[2]}" if ref and is_behind else ""


def head_of(repository: Path) -> str | None:
    return try_git(repository, "rev-parse", "-q", "--verify", "HEAD").text.strip() or None


def tracking_repository(path: Path) -> Path | None:
    return None if is_ignored(path) else repository_of(path)


def edits(repository: Path, *paths: Path) -> list[str]:
    """The files there that differ from HEAD."""
    status = ("status", "--porcelain", "-z", "--no-renames", "-uall", "--")
    changed = [entry[3:] for entry in records(git(repository, "--literal-pathspecs", *status, *paths))]
    changed += _overlooked_edits(repository, paths)
    return [printable(path) for path in changed if NEVER_COPIED.isdisjoint(path.split("/"))]


def _overlooked_edits(repository: Path, paths: Iterable[Path]) -> list[str]:
    """`git status` says nothing of a file that is marked assume-unchanged or skip-worktree."""
    listed = git(repository, "--literal-pathspecs", "ls-files", "-v", "--stage", "-z", "--", *paths)
    marked = re.findall(r"\0[hsS] 100\d+ (\w+) \d\t([^\0\n]+)(?=\0)", f"\0{listed}")
    if not (blobs := {path: blob for blob, path in marked if (repository / path).is_file()}):
        return []
    now = git(repository, "hash-object", "--stdin-paths", feed=os.fsencode("".join(f"./{path}\n" for path in blobs)))
    return [path for path, blob in zip(blobs, now.split(), strict=True) if blob != blobs[path]]


def why_unmerged(paths: Iterable[Path], stated: dict[str | None, str]) -> str:
    """Empty if these files and folders are as their repository's mainline has or had them, or are in none.

    `stated` gives the default branch of the repository that is at some commit, for a checkout that may not know it.
    """
    by_repository: dict[Path, list[Path]] = {}
    for path in dict.fromkeys(real for each in paths for real in _with_linked(each.resolve())):
        if top := tracking_repository(path):
            by_repository.setdefault(top, []).append(path)
    return next(filter(None, (_why_unmerged(top, some, stated) for top, some in by_repository.items())), "")


def _with_linked(path: Path) -> list[Path]:
    links = [path / name for name in tracked_links(path)] if path.is_dir() and repository_of(path) else []
    return [path, *(link.resolve() for link in links if leads_out(link, path))]


def _why_unmerged(top: Path, paths: list[Path], stated: dict[str | None, str]) -> str:
    if changed := edits(top, *paths):
        return f"{changed[0]} has changes that are not committed"
    if not (head := head_of(top)):
        return ""
    if head not in stated and not git(top, "for-each-ref", "--count=1", "refs/heads", "refs/remotes"):
        return ""  # a checkout of one commit, as CI makes of a pin
    return why_commit_unmerged(top, head, stated, *paths)


def why_commit_unmerged(top: Path, head: str, stated: dict[str | None, str], *paths: Path) -> str:
    """Empty if the commit has these paths, or else all, as the mainline has or had them."""
    if not (ref := _mainline_ref(top, stated.get(head))):
        return f"{top.name} has no default branch to compare with (`git remote set-head origin --auto` gives it one)"
    compare = ("--literal-pathspecs", "diff-tree", "-r", "--name-only", "-z")
    for merged in filter(None, (try_git(top, "merge-base", head, ref).text.strip(), ref)):
        if merged == head or not (changed := records(git(top, *compare, merged, head, "--", *paths))):
            return ""
    return f"{printable(changed[0])} has changes that are not merged into {ref.split('/', 2)[2]}"
