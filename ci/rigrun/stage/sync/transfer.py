"""One tree's way to one host: hard links to the most similar tree there, and the difference by rsync."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from pathlib import Path
from typing import NamedTuple

import msgspec

from rigrun.errors import UserError
from rigrun.hosts.host import Host
from rigrun.hosts.shell import compose
from rigrun.stage.store import Tree
from rigrun.stage.sync.background import in_background
from rigrun.stage.sync.local_tree import LocalTree, scan_stored_tree
from rigrun.stage.sync.manifest import Difference, Manifest, difference
from rigrun.stage.sync.repository import write_repository

_STEP_SECONDS = 3600  # a large tree on a busy Lustre
# --ignore-times writes each file anew. Otherwise rsync could change a mode in place, and so in the linked trees too.
_PUSH = ("--from0", "--files-from=-", "--no-implied-dirs", "-lpt", "--ignore-times", "--chmod=Du+rwx")

Tell = Callable[[str], None]


class _UnusableBaseError(UserError):
    """The earlier tree is damaged or gone, or the file system has no hard links."""


class RemoteTree(NamedTuple):
    """The place of one tree on a host."""

    host: Host
    root: str
    key: str

    def step(self, name: str, **values: str | Iterable[str]) -> list[str]:
        script = compose("stage/trees.sh", root=self.root, key=self.key, step=name, **values)
        return next(iter(self.host.ask(script, timeout=_STEP_SECONDS)), [])

    def rsync(self, *arguments: str | Path, feed: bytes = b"") -> None:
        compress = ["--compress", "--compress-level=1"] if self.host.cluster.host else []
        done = self.host.rsync([*compress, *arguments], feed=feed)
        if done.status:
            raise UserError(f"cluster '{self.host.name}': {done.complaint}")


def send_tree(host: Host, root: str, tree: Tree, tell: Tell = lambda _: None) -> Tree:
    """A tree of the cache, as the host has it."""
    if not host.cluster.host and Path(root, "trees", tree.key).resolve() == tree.path:
        return tree  # the root is the cache itself
    return send(RemoteTree(host, root, tree.key), lambda: scan_stored_tree(tree), tell)


def send(shelf: RemoteTree, describe: Callable[[], LocalTree], tell: Tell) -> Tree:
    trees, found = shelf.step("look")
    if not found:
        try:
            _deliver(shelf, trees, describe(), tell)
        except OSError as error:
            raise UserError(f"cluster '{shelf.host.name}': cannot send the tree: {error}") from None
    return Tree(shelf.key, Path(trees, shelf.key))


def _deliver(shelf: RemoteTree, trees: str, local: LocalTree, tell: Tell) -> None:
    sketch = local.manifest.sketch()
    work, base = shelf.step("begin", sketch=sketch)
    attempt = functools.partial(_attempt, shelf, trees, local, sketch, tell)
    try:
        attempt(work, base)
    except _UnusableBaseError:  # what is left of it still saves bytes
        tell("cannot link to the earlier tree")
        attempt(shelf.step("begin", sketch="")[0], "", f"--copy-dest={trees}/{base.partition('.')[0]}")


def _attempt(
    shelf: RemoteTree, trees: str, local: LocalTree, sketch: str, tell: Tell, work: str, base: str, *options: str
) -> None:
    linking = in_background(lambda: base and shelf.step("link_base", work=work, base=base))
    try:
        with tempfile.TemporaryDirectory(prefix="rigrun-sync-") as scratch:
            made = Path(scratch, "made")
            made.mkdir()
            manifest = made / f"{shelf.key}.manifest"
            with _relying_on(base):
                old = _fetch(shelf, f"{trees}/{base}.manifest", manifest, local.manifest) if base else Manifest()
            change = difference(old, local.manifest)
            tell(f"sending {len(change.sent):,} of {len(local.manifest.entries):,} files and folders")
            manifest.write_bytes(msgspec.msgpack.encode(change.manifest))
            extras = [manifest, *_write_repositories(local.folder, change, made)]
            listed = _listed(local.folder, change.sent) + _listed(made, [bytes(f.relative_to(made)) for f in extras])
            with _relying_on(base):
                linking.result()
            if change.removed:
                shelf.step("prune", work=work, paths=map(os.fsdecode, change.removed))
            shelf.rsync(*_PUSH, *options, "/", shelf.host.address(f"{trees}/{work}/tree/"), feed=listed)
        local.check_unchanged(change.sent)
        with _relying_on(base):
            shelf.step("land", work=work, base=base, sketch=sketch)
    except (UserError, OSError):
        wait([linking])
        with contextlib.suppress(UserError):
            shelf.step("discard", work=work)
        raise


@contextlib.contextmanager
def _relying_on(base: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise (_UnusableBaseError(error) if base else error) from None


def _fetch(shelf: RemoteTree, remote: str, local: Path, similar: Manifest) -> Manifest:
    """Over a copy of ours, so that rsync brings only the difference."""
    local.write_bytes(msgspec.msgpack.encode(similar))
    shelf.rsync("--ignore-times", shelf.host.address(remote), local)
    try:
        return msgspec.msgpack.decode(local.read_bytes(), type=Manifest)
    except msgspec.DecodeError:
        raise UserError(f"{remote} is damaged.") from None


def _write_repositories(source: Path, change: Difference, made: Path) -> Iterator[Path]:
    for path, objects in change.objects.items():
        dot_git = Path(os.fsdecode(path))
        write_repository(source / dot_git.parent, change.manifest.repositories[path], objects, made / dot_git)
        yield from (made / dot_git, *(made / dot_git).rglob("*"))


def _listed(folder: Path, paths: Iterable[bytes]) -> bytes:
    """rsync takes what follows `/./` as the name to send."""
    start = bytes(folder) + b"/./"
    return b"".join(start + path + b"\0" for path in paths)
