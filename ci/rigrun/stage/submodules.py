"""Fills a checkout's submodules, each through a mirror of its own, and registers them."""

import os
import posixpath
import re
from collections.abc import Collection
from pathlib import Path

from rigrun.errors import UserError
from rigrun.stage.git import git, records, try_git
from rigrun.stage.mirror import Mirror


def gitlinks(repository: Path) -> dict[str, str]:
    """Each submodule's path, and its commit."""
    entries = re.findall(r"\x00160000 (\w+) \d\t([^\0]+)", "\0" + git(repository, "ls-files", "--stage", "-z"))
    return {path: commit for commit, path in entries}


def _declared(checkout: Path) -> dict[str, dict[str, str]]:
    """Each submodule's settings in .gitmodules, by its name."""
    declared: dict[str, dict[str, str]] = {}
    if (checkout / ".gitmodules").exists():
        for entry in records(try_git(checkout, "config", "-z", "--file", ".gitmodules", "--list").text):
            key, _, value = entry.partition("\n")
            name, _, setting = key.removeprefix("submodule.").rpartition(".")
            declared.setdefault(name, {})[setting] = value
    return {name: settings for name, settings in declared.items() if "path" in settings}


def fill_submodules(checkout: Path, url: str, leave: Collection[str] = (), *, recursive: bool = True) -> None:
    urls = {each["path"]: each.get("url") for each in _declared(checkout).values() if each.get("update") != "none"}
    for path, commit in gitlinks(checkout).items():
        if path in leave or not (stated := urls.get(path)) or not (checkout / path).is_dir():
            continue
        own_url = _resolve(stated, url)
        if not (checkout / path / ".git").exists():
            Mirror(own_url).check_out(commit, checkout / path)
        deeper = [other.removeprefix(f"{path}/") for other in leave if other.startswith(f"{path}/")]
        if recursive:
            fill_submodules(checkout / path, own_url, deeper)


def registration(checkout: Path) -> bytes:
    """The git settings without which `git submodule status` calls a filled submodule uninitialized.

    They name no url, as that may hold credentials or a path of this machine.
    """
    names = [name for name, each in _declared(checkout).items() if (checkout / each["path"] / ".git").exists()]
    quoted = (re.sub(r'["\\]', r"\\\g<0>", name) for name in names)
    return os.fsencode("".join(f'[submodule "{name}"]\n\tactive = true\n' for name in quoted))


def register_submodules(checkout: Path) -> None:
    config = checkout / ".git/config"
    if config.is_file() and (settings := registration(checkout)):
        if settings not in (current := config.read_bytes()):
            config.write_bytes(current + settings)
        for path in gitlinks(checkout):
            register_submodules(checkout / path)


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
