"""Which files of a folder may travel: none that git ignores, no `.git`, and none on another mount."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from rigrun.load.project import is_repository, repository_of
from rigrun.node.files import mounts_below, read_text
from rigrun.stage.git import git, records, try_git

NEVER_COPIED = frozenset({"__pycache__", ".rigrun", ".git"})
_UNIGNORED = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def is_ignored(path: Path) -> bool:
    top = repository_of(path)
    return top not in (None, path) and not try_git(path.parent, "check-ignore", "-q", "--", f"./{path.name}").status


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def outside(mounts: Collection[str], paths: Iterable[str]) -> list[str]:
    inside = tuple(f"{mount}/" for mount in mounts)
    return [path for path in paths if not f"{path}/".startswith(inside)]


def list_files(folder: Path, leave: Collection[Path], *, follow_links: bool) -> Iterator[tuple[str, Path]]:
    """The name of each file or inner repository, and where it is.

    A relative link out of the folder would break in a copy, so it is followed.
    """
    top = folder.resolve()

    def enter(real: Path, prefix: str, entered: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
        for name in _names(real, leave):
            path = real / name
            if follow_links and leads_out(path, top) and not any(it.is_relative_to(path.resolve()) for it in entered):
                path = path.resolve()
            if not path.is_dir() or path.is_symlink() or is_repository(path):
                yield prefix + name, path
            else:
                yield from enter(path, f"{prefix}{name}/", (*entered, path))

    return enter(top, "", ())


def leads_out(path: Path, top: Path) -> bool:
    """Whether it is a relative link to something outside `top` that may travel."""
    if not (path.is_symlink() and path.exists()) or path.readlink().is_absolute():
        return False
    real = path.resolve()
    if real.is_relative_to(top) or path.is_relative_to(real) or ".git" in real.parts:
        return False
    common = Path(os.path.commonpath([real, top]))
    return bool(outside(mounts_below(common), [str(real.relative_to(common))])) and not is_ignored(real)


def _names(folder: Path, leave: Collection[Path]) -> list[str]:
    """Its files, links and inner repositories."""
    left = mounts_below(folder) | {str(path.relative_to(folder)) for path in leave if path.is_relative_to(folder)}
    if top := repository_of(folder):
        names = _names_in_ignored(folder, top) if is_ignored(folder) else records(git(folder, *_UNIGNORED))
    elif (folder / ".gitignore").is_file():
        names = _names_before_init(folder)
    else:
        return list(_names_outside_git(str(folder), "", left))
    kept = outside(left, dict.fromkeys(name.rstrip("/") for name in names))
    # git lists what it tracks, even if that is gone, or is now behind a link. An empty submodule lists itself.
    folders = {above for name in kept for above in _folders_above(name)}
    links = {name for name in folders if (folder / name).is_symlink()}
    return [
        name
        for name in outside(links, kept) + [name for name in kept if name in links]
        if name != "." and NEVER_COPIED.isdisjoint(name.split("/")) and os.path.lexists(f"{folder}/{name}")
    ]


def _names_outside_git(folder: str, prefix: str, left: Collection[str]) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.name in NEVER_COPIED or prefix + entry.name in left:
            continue
        if entry.is_dir(follow_symlinks=False) and not is_repository(entry.path):
            yield from _names_outside_git(entry.path, f"{prefix}{entry.name}/", left)
        else:
            yield prefix + entry.name


def _names_before_init(folder: Path) -> list[str]:
    """Those that git would take, if the folder were a repository."""
    with tempfile.TemporaryDirectory() as scratch:
        git(Path(scratch), "init", "--quiet", "--template=")
        return records(git(folder, f"--git-dir={scratch}/.git", *_UNIGNORED, env={"GIT_WORK_TREE": str(folder)}))


def _folders_above(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def _names_in_ignored(folder: Path, top: Path) -> list[str]:
    """A folder that was asked for by name travels, although git ignores it. Rules such as `.env` still hold in it."""
    above = [parent for parent in reversed(folder.parents) if parent.is_relative_to(top)]
    lines = (line for parent in above for line in read_text(f"{parent}/.gitignore").lstrip("\ufeff").splitlines())
    rules = [line for line in lines if line.strip("*/ ") and "/" not in line.removeprefix("**/").rstrip("/ ")]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "rules").write_bytes(os.fsencode("\n".join(rules)))
        env = {"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": f"{scratch}/index"}
        return records(
            git(folder, f"--git-dir={top / '.git'}", *_UNIGNORED, f"--exclude-from={scratch}/rules", env=env)
        )
