"""The measured repository: which files it has, which of them count, and which lines changed."""

import fnmatch
import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from rigrun.errors import UserError
from rigrun.load.suite import Coverage
from rigrun.stage.git import git, records, try_git
from rigrun.stage.mirror import NO_SETTINGS


class Base(NamedTuple):
    """What changes count from: a commit of the repository in `folder`, or else the folder as it is."""

    folder: Path
    commit: str | None = None


def fork_point(folder: Path, ref: str) -> Base:
    if not (folder / ".git").exists():
        raise UserError(f"--base needs a git repository, and {folder} is not the root of one. Name it with --repo.")
    found = try_git(folder, "merge-base", "--end-of-options", ref, "HEAD")
    if found.status:
        raise UserError(f"'{ref}' shares no commit with HEAD in {folder}. Fetch it, with its history.")
    return Base(folder, found.text.strip())


class Repository:
    def __init__(self, folder: Path, settings: Coverage) -> None:
        self.folder = folder
        self.files = set(_files(folder))
        included, excluded = _matcher(settings.include or ("*",)), _matcher(settings.exclude)
        self.counted = {path for path in self.files if included.match(path) and not excluded.match(path)}
        for pattern in settings.include:
            if not any(map(_matcher((pattern,)).match, self.files)):
                raise UserError(f"no file of the repository fits '{pattern}', which should be measured")

    def changed_lines(self, base: Base) -> dict[str, list[int]]:
        """The added and edited lines of each changed file that counts. A file that only moved has none."""
        with tempfile.TemporaryDirectory() as scratch:
            git(Path(scratch), "init", "--quiet", "--bare", "--template=")
            env = NO_SETTINGS | {"GIT_DIR": scratch}
            if base.commit:
                objects = base.folder / git(base.folder, "rev-parse", "--git-path", "objects")
                Path(scratch, "objects/info/alternates").write_bytes(os.fsencode(objects))
            old = base.commit or _store(base.folder, set(_files(base.folder)), env)
            new = _store(self.folder, self.counted, env)
            options = ("--find-renames", "-l0", "--diff-filter=AMRT", "--ignore-cr-at-eol", "--text", "--no-color")
            diff = ("-c", "core.quotePath=false", "diff", *options, old, new)
            paths = records(git(Path(scratch), *diff, "--name-only", "-z", env=env))
            changed = _parse(git(Path(scratch), *diff, "--unified=0", env=env))
        for path in paths:
            if re.search(r'["\\\x00-\x1f]| b/', path):
                raise UserError(f"the changes to {path!r} cannot be read because of its name; rename or exclude it")
        return {path: changed[path] for path in paths if changed.get(path)}


def _files(folder: Path) -> list[str]:
    """Regular files, without what git ignores, submodules and nested repositories."""
    listed = records(try_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").text)
    paths = listed or [str(path.relative_to(folder)) for path in folder.rglob("*")]
    return [path for path in paths if (folder / path).is_file() and not (folder / path).is_symlink()]


def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    patterns = tuple("*" if pattern == "." else pattern for pattern in patterns)
    # As `*` crosses folders, `**/` adds nothing, and must not demand one.
    globs = [pattern.replace("**/", "*") + below for pattern in patterns for below in ("", "/*")]
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


def _store(folder: Path, paths: set[str], env: dict[str, str]) -> str:
    env = env | {"GIT_WORK_TREE": str(folder)}
    git(folder, "read-tree", "--empty", env=env)
    git(folder, "update-index", "--add", "-z", "--stdin", feed=os.fsencode("".join(f"{p}\0" for p in paths)), env=env)
    return git(folder, "write-tree", env=env)


def _parse(diff: str) -> dict[str, list[int]]:
    from diff_cover.diff_reporter import GitDiffReporter  # type: ignore[import-untyped]
    from diff_cover.git_diff import GitDiffFileTool  # type: ignore[import-untyped]

    class Given(GitDiffFileTool):  # type: ignore[misc]
        def diff_committed(self, *_: object) -> str:
            return diff

    reporter = GitDiffReporter(git_diff=Given(""))
    return {path: reporter.lines_changed(path) for path in reporter.src_paths_changed()}
