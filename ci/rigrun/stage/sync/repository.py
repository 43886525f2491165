"""The `.git` that a synced tree gets: one commit, with only the objects that its earlier packs lack."""

import os
import re
from pathlib import Path

from rigrun.stage.git import git
from rigrun.stage.sync.manifest import Repository


def committed(folder: Path, commit: str) -> list[bytes]:
    """Each tree, blob and submodule of a commit as `mode kind id<tab>path`, the top tree first."""
    top, below = git(folder, "rev-parse", f"{commit}^{{tree}}"), git(folder, "ls-tree", "-r", "-t", "-z", commit)
    return os.fsencode(f"040000 tree {top}\t\0{below}").split(b"\0")[:-1]


def plain_config(commit: str) -> bytes:
    """A working tree's own settings stay here: they may hold credentials, and paths of this machine."""
    if len(commit) == 40:
        return b"[core]\n\trepositoryformatversion = 0\n"
    return b"[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"


def only_commit(dot_git: Path) -> str | None:
    """The commit of a repository that is just as `check_out` makes it. Any other travels file by file."""
    if dot_git.is_symlink() or not dot_git.is_dir() or any(path.is_file() for path in dot_git.glob("refs/**/*")):
        return None
    if {path.name for path in dot_git.iterdir()} != {"HEAD", "config", "index", "objects", "refs", "shallow"}:
        return None
    head = (dot_git / "HEAD").read_text()
    return head.strip() if head == (dot_git / "shallow").read_text() else None


def write_repository(source: Path, repository: Repository, objects: list[bytes], dot_git: Path) -> None:
    """Only reads `source`, the working tree that has the objects."""
    for folder in ("objects/pack", "refs"):
        (dot_git / folder).mkdir(parents=True)
    for name in ("HEAD", "shallow"):
        (dot_git / name).write_text(f"{repository.commit}\n")
    (dot_git / "config").write_bytes(repository.config)
    store = str(source / git(source, "rev-parse", "--git-path", "objects"))
    quoted = re.sub(r'["\\]', r"\\\g<0>", store)
    env = {"GIT_DIR": str(dot_git), "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}
    feed = b"".join(name + b"\n" for name in objects)
    git(dot_git.parent, "pack-objects", "--quiet", "--window=0", dot_git / "objects/pack/pack", feed=feed, env=env)
    git(dot_git.parent, "read-tree", repository.commit, env=env)
