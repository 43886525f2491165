"""One tree's way to one host: hard links to the most similar tree there, and the difference by rsync."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

import msgspec

from rigrun.background import in_background
from rigrun.errors import UserError
from rigrun.hosts.channel import ConnectionLostError
from rigrun.hosts.host import Host
from rigrun.node import trees
from rigrun.stage.store import Tree
from rigrun.stage.sync.local_tree import LocalTree, scan_stored_tree
from rigrun.stage.sync.manifest import Delta, Manifest, difference
from rigrun.stage.sync.repository import write_repository

_STEP_SECONDS = 3600.0  # a large tree on a busy Lustre
# --ignore-times writes each file anew. Otherwise rsync could change a mode in place, and so in the linked trees too.
_PUSH = ("--from0", "--files-from=-", "--no-implied-dirs", "-lpt", "--ignore-times", "--chmod=Du+rwx")

Notify = Callable[[str], None]
P = ParamSpec("P")
T = TypeVar("T")


class _UnusableBaseError(UserError):
    """The earlier tree is damaged or gone, or the file system has no hard links."""


class RemoteTree(NamedTuple):
    """The place of one tree on a host."""

    host: Host
    root: str
    key: str

    def step(self, function: Callable[P, T]) -> Callable[P, T]:
        return self.host.remote(function, _STEP_SECONDS)

    def rsync(self, *arguments: str | Path, feed: bytes = b"") -> None:
        compress = ["--compress", "--compress-level=1"] if self.host.cluster.host else []
        channel = self.host.connect()
        done = self.host.rsync([*compress, *arguments], feed=feed)
        if done.status:
            error = ConnectionLostError if channel.is_closed.wait(0.2) else UserError
            raise error(f"cluster '{self.host.name}': {done.complaint}")


def send_tree(host: Host, root: str, tree: Tree, notify: Notify = lambda _: None) -> Tree:
    """A tree of the cache, as the host has it."""
    if not host.cluster.host and Path(root, "trees", tree.key).resolve() == tree.path:
        return tree  # the root is the cache itself
    return send(RemoteTree(host, root, tree.key), lambda: scan_stored_tree(tree), notify)


def send(remote: RemoteTree, describe: Callable[[], LocalTree], notify: Notify) -> Tree:
    folder, found = remote.step(trees.look)(remote.root, remote.key)
    if not found:
        try:
            _deliver(remote, folder, describe(), notify)
        except OSError as error:
            raise UserError(f"cluster '{remote.host.name}': cannot send the tree: {error}") from None
    return Tree(remote.key, Path(folder, remote.key))


def _deliver(remote: RemoteTree, folder: str, local: LocalTree, notify: Notify) -> None:
    sketch = local.manifest.sketch()
    work, base = remote.step(trees.begin)(folder, remote.key, sketch)
    attempt = functools.partial(_attempt, remote, folder, local, sketch, notify)
    try:
        attempt(work, base)
    except _UnusableBaseError:  # what is left of it still saves bytes
        notify("cannot link to the earlier tree")
        work, _ = remote.step(trees.begin)(folder, remote.key, "")
        attempt(work, "", f"--copy-dest={folder}/{base.partition('.')[0]}")


def _attempt(
    remote: RemoteTree, folder: str, local: LocalTree, sketch: str, notify: Notify, work: str, base: str, *options: str
) -> None:
    linking = in_background(lambda: remote.step(trees.link_base)(folder, remote.key, work, base) if base else None)
    try:
        with tempfile.TemporaryDirectory(prefix="rigrun-sync-") as scratch:
            made = Path(scratch, "made")
            made.mkdir()
            manifest = made / f"{remote.key}.manifest"
            with _relying_on(base):
                old = _fetch(remote, f"{folder}/{base}.manifest", manifest, local.manifest) if base else Manifest()
            change = difference(old, local.manifest)
            notify(f"sending {len(change.sent):,} of {len(local.manifest.entries):,} files and folders")
            manifest.write_bytes(msgspec.msgpack.encode(change.manifest))
            extras = [manifest, *_write_repositories(local.folder, change, made)]
            made_paths = [bytes(file.relative_to(made)) for file in extras]
            listed = _listed(local.folder, change.sent) + _listed(made, made_paths)
            with _relying_on(base):
                linking.result()
            if change.removed:
                remote.step(trees.prune)(work, list(map(os.fsdecode, change.removed)))
            remote.rsync(*_PUSH, *options, "/", remote.host.address(f"{work}/tree/"), feed=listed)
        local.check_unchanged(change.sent)
        with _relying_on(base):
            sent = list(map(os.fsdecode, [*change.sent, *made_paths])) if base else []
            remote.step(trees.land)(folder, remote.key, work, base, sketch, sent)
    except (UserError, OSError):
        wait([linking])
        with contextlib.suppress(UserError):
            remote.step(trees.discard)(work)
        raise


@contextlib.contextmanager
def _relying_on(base: str) -> Iterator[None]:
    try:
        yield
    except ConnectionLostError:
        raise
    except UserError as error:
        raise (_UnusableBaseError(error) if base else error) from None


def _fetch(remote: RemoteTree, path: str, copy: Path, similar: Manifest) -> Manifest:
    """Over a copy of ours, so that rsync brings only the difference."""
    copy.write_bytes(msgspec.msgpack.encode(similar))
    remote.rsync("--ignore-times", remote.host.address(path), copy)
    try:
        return msgspec.msgpack.decode(copy.read_bytes(), type=Manifest)
    except msgspec.DecodeError:
        raise UserError(f"{path} is damaged.") from None


def _write_repositories(source: Path, change: Delta, made: Path) -> Iterator[Path]:
    for path, objects in change.objects.items():
        dot_git = Path(os.fsdecode(path))
        write_repository(source / dot_git.parent, change.manifest.repositories[path], objects, made / dot_git)
        yield from (made / dot_git, *(made / dot_git).rglob("*"))


def _listed(folder: Path, paths: Iterable[bytes]) -> bytes:
    """rsync takes what follows `/./` as the name to send."""
    start = bytes(folder) + b"/./"
    return b"".join(start + path + b"\0" for path in paths)
