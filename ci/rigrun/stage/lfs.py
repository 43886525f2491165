"""Gives a checkout its Git LFS files. A job must never get a pointer in place of one."""

from collections.abc import Collection
from pathlib import Path

from rigrun.command_log import without_credentials
from rigrun.errors import UserError
from rigrun.stage.git import git, records, try_git

_POINTER = b"version https://git-lfs.github.com/spec/"


def pointers(checkout: Path) -> list[str]:
    """The LFS files that lack their content, except those that the repository itself leaves out of a clone."""
    tracked = records(git(checkout, "ls-files", "-z", ":(attr:filter=lfs)"))
    found = [path for path in tracked if _is_pointer(checkout / path)]
    if found and (patterns := _excluded(checkout)):
        options = [f"--exclude={pattern.strip()}" for pattern in patterns.split(",")]
        excluded = set(records(git(checkout, "ls-files", "-z", "--cached", "--ignored", *options)))
        return [path for path in found if path not in excluded]
    return found


def refuse_pointers(working_tree: Path) -> None:
    if found := pointers(working_tree):
        raise UserError(f"{working_tree / found[0]} is only a Git LFS pointer. Run `git lfs pull` in {working_tree}.")


def pull(checkout: Path, url: str, storage: Path) -> None:
    """`storage` keeps the content, so that a pin needs the server only once."""
    if not (wanted := pointers(checkout)):
        return
    if try_git(checkout, "lfs", "version").status:
        raise UserError(f"{wanted[0]} is stored with Git LFS. Install git-lfs on this machine.")
    settings = {
        "remote.origin.url": url if ":" in url else Path(url).absolute().as_uri(),
        "lfs.fetchinclude": "",
        "lfs.fetchexclude": _excluded(checkout),
        "filter.lfs.clean": "git-lfs clean -- %f",  # as after `git lfs install`
        "filter.lfs.process": "git-lfs filter-process",
    }
    options = [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]
    config = (checkout / ".git/config").read_bytes()
    storage.mkdir(exist_ok=True)
    (checkout / ".git/lfs").symlink_to(storage)  # the setting lfs.storage would reach a file: server too
    done = try_git(checkout, *options, "lfs", "pull", "origin")
    (checkout / ".git/config").write_bytes(config)  # git-lfs notes the server's address there
    (checkout / ".git/lfs").unlink()
    if missing := pointers(checkout):
        raise UserError(f"cannot fetch {missing[0]} from Git LFS: {without_credentials(done.complaint)}")
    mark_clean(checkout, wanted)


def mark_clean(checkout: Path, paths: Collection[str]) -> None:
    """git's index has only their pointers, so it would call the checkout dirty."""
    if paths:
        git(checkout, "update-index", "--assume-unchanged", "--", *paths)


def _excluded(checkout: Path) -> str:
    return try_git(checkout, "config", "--file", ".lfsconfig", "lfs.fetchexclude").text.strip()


def _is_pointer(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_POINTER)) == _POINTER
