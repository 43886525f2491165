"""A bare repository in the cache that holds the commits fetched from one url."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from rigrun.command_log import without_credentials
from rigrun.errors import UserError
from rigrun.hosts.process import Completed
from rigrun.load.cluster import cache_folder
from rigrun.plan.job import digest
from rigrun.stage import lfs
from rigrun.stage.git import git, records, require_recent_git, try_git
from rigrun.stage.store import locked

WHOLE_HISTORY = "--depth=2147483647"
NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_EVERY_REF = [f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags", "pull", "merge-requests")]
_NO_LFS = ("-c", "filter.lfs.smudge=", "-c", "filter.lfs.process=", "-c", "filter.lfs.required=false")


class Mirror:
    def __init__(self, url: str) -> None:
        self.url = url
        self.shown = without_credentials(url)
        self.path = cache_folder() / "mirrors" / f"{digest(self.shown)}.git"
        self._has_history = self.path / "has-history"

    def fetch(self, ref: str, depth: str = "--depth=1") -> str:
        """The commit that a hash, branch, tag or other ref means. Only a hash fetched before needs no network."""
        require_recent_git()
        with locked(self.path):
            if not (self.path / "refs").exists():
                git(self.path.parent, "init", "--quiet", "--bare", "--template=", self.path)
            os.utime(self.path)  # `invoke clean` goes by last use
            is_hash = re.fullmatch(r"[0-9a-f]{40}", ref)
            if is_hash and depth != WHOLE_HISTORY and self._commit(f"refs/kept/{ref}"):
                return ref
            # A shallow fetch would cut off the history that `tags` brought.
            commit = self._download(ref, WHOLE_HISTORY if self._has_history.exists() else depth)
            if not commit or (is_hash and commit != ref):
                raise UserError(f"{self.shown} has no commit '{ref}' on any branch, tag or pull request.")
            self._keep(commit)
            return commit

    def tags(self, commit: str) -> dict[str, str]:
        """Fetches the whole history, and returns the commit's tags. Without the server, those of the last fetch."""
        self.fetch(commit)
        with locked(self.path):
            done = self._fetch("--prune", WHOLE_HISTORY, "--", self.url, *_EVERY_REF[:2])
            if done.status and not self._has_history.exists():
                raise UserError(f"cannot fetch the tags of {self.shown}: {without_credentials(done.complaint)}")
            self._has_history.touch()
            return reachable_tags(self.path, commit)

    def check_out(self, commit: str, folder: Path, tags: Mapping[str, str] | None = None) -> None:
        check_out(self.path, self.fetch(commit), folder, tags)
        lfs.pull(folder, self.url, self.path / "lfs")

    def keep(self, commit: str) -> None:
        """Lets `fetch` find, without the network, a commit that came with another's history."""
        with locked(self.path):
            self._keep(commit)

    def merge(self, head: str, base: str) -> str:
        """Two commits merged. The same two give the same commit on any machine, so builds of it are reused."""
        name = f"refs/merged/{head}-{base}"
        if merged := self._commit(name):
            return merged
        for commit in (head, base):
            self.fetch(commit, WHOLE_HISTORY)
        with locked(self.path), tempfile.TemporaryDirectory(dir=self.path) as scratch:
            merged = _merge(Path(scratch), self.path, head, base)
            for ref in (f"refs/kept/{merged}", name):
                git(self.path, "update-ref", ref, merged)
        return merged

    def kind_of(self, ref: str) -> Literal["branch", "pull-request", "ref"]:
        if re.match(r"(refs/)?(pull|merge-requests)/", ref):
            return "pull-request"
        return "branch" if self._commit(f"refs/heads/{ref.removeprefix('refs/heads/')}") else "ref"

    def _keep(self, commit: str) -> None:
        git(self.path, "update-ref", f"refs/kept/{commit}", commit)

    def _fetch(self, *arguments: str) -> Completed:
        (self.path / "shallow.lock").unlink(missing_ok=True)  # left by a killed fetch; we hold the mirror's own lock
        return try_git(self.path, "fetch", "--quiet", "--no-tags", f"--refmap={_EVERY_REF[0]}", *arguments)

    def _download(self, ref: str, depth: str) -> str | None:
        if steps := re.fullmatch(r"([^~^]+)([~^][~^\d]*)", ref):  # the mirror's own HEAD is not the repository's
            tip = self._download(steps[1], WHOLE_HISTORY)
            return tip and self._commit(tip + steps[2])
        if re.fullmatch(r"\w[^:*\s]*", ref) and not self._fetch(depth, "--", self.url, ref).status:
            return self._commit("FETCH_HEAD")
        # Not every server hands out a commit by its hash, and none understands an abbreviation.
        done = self._fetch("--prune", WHOLE_HISTORY, "--", self.url, *_EVERY_REF)
        if done.status:
            raise UserError(f"cannot fetch {self.shown}: {without_credentials(done.complaint)}")
        return self._commit(ref) or self._commit(f"refs/remotes/origin/{ref}")  # as `git checkout` would

    def _commit(self, ref: str) -> str | None:
        return try_git(self.path, "rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}").text.strip()


def _merge(scratch: Path, mirror: Path, head: str, base: str) -> str:
    """In a checkout, as `git merge-tree` needs git 2.38. Its objects are the mirror's."""
    git(scratch, "init", "--quiet", "--template=")
    env = NO_SETTINGS | {"GIT_OBJECT_DIRECTORY": str(mirror / "objects")}
    newest = max(map(int, git(mirror, "show", "--no-patch", "--format=%ct", head, base, env=env).split()))
    author = {"NAME": "rigrun", "EMAIL": "rigrun@localhost", "DATE": f"@{newest} +0000"}
    env |= {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in author.items()}
    git(scratch, "checkout", "--quiet", "--detach", head, env=env)
    if (done := try_git(scratch, "merge", "--quiet", "--no-commit", "--no-ff", base, env=env)).status:
        if paths := records(git(scratch, "diff", "--name-only", "-z", "--diff-filter=U", env=env)):
            listed = ", ".join(paths[:20]) + (", ..." if len(paths) > 20 else "")
            raise UserError(f"{head[:12]} conflicts with its base {base[:12]} in {listed}. Merge or rebase, then push.")
        raise UserError(f"cannot merge {head[:12]} with its base {base[:12]}: {done.complaint}")
    tree = git(scratch, "write-tree", env=env)
    return git(scratch, "commit-tree", tree, "-p", head, "-p", base, "-m", f"Merge {base} into {head}", env=env)


def reachable_tags(repository: Path, commit: str) -> dict[str, str]:
    """The tags in a commit's history: each one's ref, and the object that it names."""
    listed = git(repository, "for-each-ref", f"--merged={commit}", "--format=%(refname) %(objectname)", "refs/tags")
    return dict(line.split(" ") for line in listed.splitlines())


def check_out(repository: Path, commit: str, folder: Path, tags: Mapping[str, str] | None = None) -> None:
    """Makes `folder` a repository of that one commit, which stands alone wherever it is copied.

    With `tags`, it has those and the commit's history too. LFS files are left as pointers.
    """
    require_recent_git()
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--template=")
    depth = "--depth=1" if tags is None else "--update-shallow"
    wanted = os.fsencode("\n".join([commit, *(f"{name}:{ref}" for ref, name in (tags or {}).items())]))
    options = ("--quiet", "--keep", "--no-tags", "--no-write-fetch-head", "--stdin")
    git(folder, "fetch", *options, depth, repository, feed=wanted)
    if tags is not None and (folder / ".git/shallow").exists():
        raise UserError("'tags' needs the whole history, but the repository is shallow. Run `git fetch --unshallow`.")
    git(folder, "-c", "core.logAllRefUpdates=false", *_NO_LFS, "checkout", "--quiet", "--detach", commit)
