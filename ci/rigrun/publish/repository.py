"""A git repository as the destination: one commit on top of the branch, made again if another push comes first."""

import json
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from rigrun.errors import UserError
from rigrun.publish.index import FOREIGN, INDEX, index_of, is_foreign
from rigrun.publish.layout import Bundle, Published
from rigrun.publish.remote import Remote
from rigrun.publish.reports import blobs_in, in_commit
from rigrun.report.outputs import OUTPUTS
from rigrun.stage.git import git, records, try_git

LARGEST_FILE = 40 * 2**20  # GitHub warns at 50 MiB, and refuses a push at 100
PUSHES = 100
REFUSALS = 3  # that no other push explains
_DRAFT = "refs/heads/draft"


def to_repository(bundles: list[Bundle], url: str, branch: str | None, warn: Callable[[str], None]) -> list[Published]:
    with tempfile.TemporaryDirectory(prefix="rigrun-publish-") as scratch:
        remote = Remote(url, branch, Path(scratch))
        tip = remote.fetch()
        bundles = [_within_limit(bundle, Path(scratch), warn) for bundle in bundles]
        blobs = _store(remote.clone, {file for bundle in bundles for file in bundle.files.values()})
        refusals = 0
        for _ in range(PUSHES):
            tree = _Tree(remote.clone, tip)
            published = [tree.add(bundle, blobs) for bundle in bundles]
            has_index = _add_index(tree, remote)
            if not tree.added or not (refusal := remote.push(tree.commit(_message(published)))):
                if not has_index:
                    warn(f"{url}: {FOREIGN}")
                return published
            time.sleep(random.uniform(0, 0.3))  # so that those who lost do not meet again
            earlier, tip = tip, remote.fetch()
            refusals += tip == earlier
            if refusals == REFUSALS:
                break
        raise UserError(f"cannot push to {url}: {refusal}")


def _add_index(tree: "_Tree", remote: Remote) -> bool:
    blobs = (blobs_in(remote, tree.tip) if tree.tip else {}) | tree.added
    earlier = next(remote.contents([blobs[INDEX]]))[1] if INDEX in blobs else None
    if is_foreign(earlier) or any(path.startswith(("index.md", f"{INDEX}/")) for path in blobs):
        return False
    files = {INDEX: index_of(partial(in_commit, remote, blobs), earlier)}
    if not (earlier or "_config.yml" in blobs):  # or GitHub Pages would make a report.html of each report.md
        files[".nojekyll"] = b""
    for name, content in files.items():
        blob = git(remote.clone, "hash-object", "-w", "--no-filters", "--stdin", feed=content)
        if name not in blobs or (name == INDEX and blob != blobs[name]):
            tree.added[name] = blob
    return True


def _within_limit(bundle: Bundle, scratch: Path, warn: Callable[[str], None]) -> Bundle:
    """A huge log keeps its two ends. The report is never cut or left out, as history is rebuilt from it."""
    files = dict(bundle.files)
    for path, file in bundle.files.items():
        if (size := file.stat().st_size) <= LARGEST_FILE or (file.parent == bundle.source and file.name in OUTPUTS):
            continue
        if file.name.rpartition(".")[2] == "log":
            files[path] = _ends_of(file, size, scratch)
            warn(f"{file} is over {LARGEST_FILE >> 20} MiB, so its middle is left out.")
        else:
            del files[path]
            warn(f"{file} is over {LARGEST_FILE >> 20} MiB, so it is left out.")
    return bundle._replace(files=files)


def _ends_of(log: Path, size: int, scratch: Path) -> Path:
    kept = LARGEST_FILE // 4
    with log.open("rb") as whole, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as ends:
        ends.write(whole.read(kept) + f"\n[rigrun left out {size - 2 * kept:,} bytes here]\n".encode())
        whole.seek(-kept, os.SEEK_END)
        ends.write(whole.read())
    return Path(ends.name)


def _store(clone: Path, files: Iterable[Path]) -> dict[Path, str]:
    files = list(files)
    listed = b"".join(os.fsencode(file) + b"\n" for file in files)
    names = git(clone, "hash-object", "-w", "--no-filters", "--stdin-paths", feed=listed)
    return dict(zip(files, names.split(), strict=True))


class _Tree:
    """What a commit holds, by object names alone, and what is to be added."""

    def __init__(self, clone: Path, tip: str | None) -> None:
        self.clone, self.tip = clone, tip
        self.added: dict[str, str] = {}
        self._entries: dict[str, str] = {}  # path -> a file's object, or "" for a folder
        self._listed: set[str] = set()

    def add(self, bundle: Bundle, blobs: dict[Path, str]) -> Published:
        placed = next(it for it in bundle.tries() if self._has_room(it, blobs))
        missing = {path: blobs[file] for path, file in placed.files.items() if path not in self._entries}
        self.added |= missing
        self._entries |= _with_folders(missing)
        return Published(placed, is_new=bool(missing))

    def _has_room(self, bundle: Bundle, blobs: dict[Path, str]) -> bool:
        # Only below the run's dates, so that years of earlier runs cost nothing here.
        depth = 1 + bundle.rehearsal
        tops = {"/".join(path.split("/")[:depth]) for path in bundle.files} - self._listed
        if self.tip and tops:
            self._listed |= tops
            listing = git(self.clone, "--literal-pathspecs", "ls-tree", "-rtz", self.tip, "--", *tops)
            for about, _, path in (record.partition("\t") for record in records(listing)):
                _, kind, name = about.split()
                self._entries[path] = "" if kind == "tree" else name
        wanted = _with_folders({path: blobs[file] for path, file in bundle.files.items()})
        return all(self._entries.get(path, name) == name for path, name in wanted.items())

    def commit(self, message: str) -> str:
        """fast-import reads only the trees that change, and needs neither an index nor the other files."""
        identity = try_git(self.clone, "var", "GIT_COMMITTER_IDENT").text.strip()
        lines = [f"commit {_DRAFT}", f"committer {identity or f'rigrun <> {time.time():.0f} +0000'}"]
        lines += [f"data {len(message.encode())}", message, *[f"from {self.tip}"] * bool(self.tip)]
        lines += [f"M 100644 {name} {json.dumps(path, ensure_ascii=False)}" for path, name in self.added.items()]
        git(self.clone, "fast-import", "--quiet", "--force", feed=os.fsencode("\n".join(lines) + "\n"))
        return git(self.clone, "rev-parse", _DRAFT)


def _with_folders(files: dict[str, str]) -> dict[str, str]:
    return {path[:at]: "" for path in files for at, sign in enumerate(path) if sign == "/"} | files


def _message(published: list[Published]) -> str:
    folders = [folder for bundle, is_new in published if is_new for folder in bundle.folders]
    if not folders:
        return f"Update {INDEX}"
    return f"Publish {folders[0]}" if len(folders) == 1 else "\n".join([f"Publish {len(folders)} reports\n", *folders])
