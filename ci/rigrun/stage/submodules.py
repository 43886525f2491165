"""Fills a checkout's submodules, each through a mirror of its own."""

import posixpath
import re
from collections.abc import Collection
from pathlib import Path

from rigrun.errors import UserError
from rigrun.stage.git import git, records, try_git
from rigrun.stage.mirror import Mirror, check_out


def gitlinks(repository: Path) -> dict[str, str]:
    """Each submodule's path, and its commit."""
    entries = re.findall(r"\x00160000 (\w+) \d\t([^\0]+)", "\0" + git(repository, "ls-files", "--stage", "-z"))
    return {path: commit for commit, path in entries}


def fill_submodules(checkout: Path, url: str, leave: Collection[str] = (), *, recursive: bool = True) -> None:
    listed = try_git(checkout, "config", "-z", "--file", ".gitmodules", "--list").text
    settings = dict(entry.partition("\n")[::2] for entry in records(listed))
    sections = {path: key.removesuffix(".path") for key, path in settings.items() if key.endswith(".path")}
    urls = {path: settings.get(f"{s}.url") for path, s in sections.items() if settings.get(f"{s}.update") != "none"}
    for path, commit in gitlinks(checkout).items():
        if path in leave or not (stated := urls.get(path)) or not (checkout / path).is_dir():
            continue
        own_url = _resolve(stated, url)
        if not (checkout / path / ".git").exists():
            mirror = Mirror(own_url)
            check_out(mirror.path, mirror.fetch(commit), checkout / path)
        deeper = [other.removeprefix(f"{path}/") for other in leave if other.startswith(f"{path}/")]
        if recursive:
            fill_submodules(checkout / path, own_url, deeper)


def _resolve(url: str, parent: str) -> str:
    if url.startswith(("./", "../")):
        server = re.match(r"\w+://[^/]*|[^/]+:|", parent)
        start = server.end() if server else 0
        return parent[:start] + posixpath.normpath(f"{parent[start:]}/{url}")
    if _is_local(url) and not _is_local(parent):
        raise UserError(f"a submodule of a remote repository points into this machine's files, at {url}.")
    return url


def _is_local(url: str) -> bool:
    return url.startswith("file:") or not re.match(r"[^/]+:", url)
