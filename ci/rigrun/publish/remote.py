"""One branch of a repository, seen through a scratch clone that has its newest trees and none of its files."""

import io
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from rigrun.errors import UserError
from rigrun.hosts.process import Completed
from rigrun.stage.git import git, try_git

TOKEN = "RIGRUN_PUBLISH_TOKEN"
_HELPER = Path(__file__).with_name("scripts") / "credential.sh"
_READ_AT_ONCE = 50
_GIVE_UP_WHEN_STALLED = ("http.lowSpeedLimit=1", "http.lowSpeedTime=300")


class Remote:
    def __init__(self, url: str, branch: str | None, scratch: Path) -> None:
        self.url, self.clone = url, scratch / "clone.git"
        self._token = os.environ.get(TOKEN, "").strip()
        self._settings = [*_GIVE_UP_WHEN_STALLED, *_credentials(url, has_token=bool(self._token))]
        if url.startswith(("/", "file://")):
            self._settings.append("remote.origin.uploadpack=git -c uploadpack.allowFilter=true upload-pack")
        git(scratch, "init", "--quiet", "--bare", "--template=", self.clone)
        git(self.clone, "config", "remote.origin.url", url)
        self.ref = f"refs/heads/{branch}" if branch else self._default_ref()
        if try_git(self.clone, "check-ref-format", self.ref).status:
            raise UserError(f"--branch '{branch}' is not a name that git allows for a branch.")

    def fetch(self) -> str | None:
        """The branch's newest commit, if the branch exists."""
        if self.ref not in self._ask("ls-remote", "origin", self.ref).text.split():
            return None
        self._ask("fetch", "--quiet", "--no-tags", "--depth=1", "--filter=blob:none", "origin", self.ref)
        return git(self.clone, "rev-parse", "FETCH_HEAD")

    def contents(self, blobs: list[str]) -> Iterator[tuple[str, bytes]]:
        """Those that the clone lacks come in one download. Left to itself, git would make one for each."""
        listed = git(self.clone, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        if lacking := set(blobs) - set(listed.split()):
            fetch = ("fetch", "--quiet", "--no-tags", "--filter=blob:none", "--stdin", "origin")
            if self._call("-c", "fetch.negotiationAlgorithm=noop", *fetch, feed="\n".join(lacking)).status:
                # Not every server hands out a file by its hash.
                self._ask("fetch", "--quiet", "--no-tags", "--depth=1", "--refetch", "--no-filter", "origin", self.ref)
        for at in range(0, len(blobs), _READ_AT_ONCE):
            some = blobs[at : at + _READ_AT_ONCE]
            answer = io.BytesIO(self._ask("cat-file", "--batch=%(objectsize)", feed="\n".join(some)).output)
            for blob in some:
                yield blob, answer.read(int(answer.readline()) + 1)[:-1]

    def push(self, commit: str) -> str | None:
        """Why it was refused, if it was. A thin pack would need files that the clone lacks."""
        done = self._call("push", "--quiet", "--no-thin", "origin", f"{commit}:{self.ref}")
        return self._complaint(done) if done.status else None

    def _default_ref(self) -> str:
        listing = self._ask("ls-remote", "--symref", "origin", "HEAD", "refs/heads/main").text
        if found := re.search(r"refs/heads/\S+", listing):
            return found[0]
        # Only a clone learns the name of a default branch that has no commit yet.
        self._ask("clone", "--quiet", "--bare", "--depth=1", "--filter=blob:none", "--", self.url, "empty.git")
        return git(self.clone / "empty.git", "symbolic-ref", "HEAD")

    def _ask(self, *arguments: str, feed: str = "") -> Completed:
        done = self._call(*arguments, feed=feed)
        if done.status:
            raise UserError(f"cannot read {self.url}: {self._complaint(done)}")
        return done

    def _call(self, *arguments: str, feed: str = "") -> Completed:
        options = [word for setting in self._settings for word in ("-c", setting)]
        return try_git(self.clone, *options, *arguments, feed=feed.encode(), env={TOKEN: self._token})

    def _complaint(self, done: Completed) -> str:
        if self._token:
            done = done._replace(errors=done.errors.replace(os.fsencode(self._token), b"***"))
        needs_token = re.search(r"could not read Username|Authentication failed", done.complaint)
        return done.complaint + f". Put a token that may write to it in {TOKEN}." * bool(needs_token)


def _credentials(url: str, *, has_token: bool) -> list[str]:
    """Settings that offer the token to this host alone, and keep the user's helpers from storing it."""
    if not re.match(r"https?://", url):
        return []
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise UserError(
            f"take the credentials out of the url, where others can see them, and put the token in {TOKEN}."
        )
    if not has_token:
        return []
    if parts.scheme == "http" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise UserError(f"{url} would get {TOKEN} unencrypted. Use https.")
    return [
        "credential.helper=",
        f"credential.{parts.scheme}://{parts.netloc}.helper=!bash {shlex.quote(str(_HELPER))}",
    ]
