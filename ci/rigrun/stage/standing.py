"""Compares the sources of a run with the working tree that it was started in."""

import re
from pathlib import Path

from rigrun.command_log import without_credentials
from rigrun.load.project import repository_of
from rigrun.results import Checkout, SourceRecord
from rigrun.stage.git import try_git
from rigrun.stage.mainline import edits, head_of


def checkout_of(top: Path, *paths: Path) -> Checkout:
    return Checkout(folder=str(top), commit=head_of(top), changed=len(edits(top, *paths)))


def is_of_repository(source: SourceRecord, top: Path) -> bool:
    """Whether the working tree at `top` is another checkout of this source: a clone or a fork of it, or its origin."""
    folder = Path(source.url)
    if source.origin == "working-tree" or not source.commit:  # it was taken from the disk
        if not source.commit or repository_of(folder) == top:
            return False
    elif folder in (top, top / ".git"):
        return True
    remotes = try_git(top, "config", "--get-regexp", r"^remote\..*\.url$").text.splitlines()
    if _address(source.url) in (_address(line.partition(" ")[2]) for line in remotes):
        return True
    offline = {"GIT_ALLOW_PROTOCOL": ""}  # a partial clone would ask its server
    return not try_git(top, "cat-file", "-e", f"{source.head or source.commit}^{{commit}}", env=offline).status


def _address(url: str) -> str:
    """The same over https and ssh."""
    bare = re.sub(r"^\w+://([^/@]*@)?|^[^/@]*@", "", without_credentials(url))
    return re.sub(r":(\d+/)?", "/", bare).rstrip("/").removesuffix(".git").casefold()
