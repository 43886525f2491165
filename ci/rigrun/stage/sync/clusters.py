"""`invoke sync`: the same trees to several clusters at once."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import NotRequired, TypedDict

from rigrun.background import in_background
from rigrun.errors import UserError, suggest
from rigrun.hosts.host import Host, named_hosts
from rigrun.load.cluster import load_clusters
from rigrun.results import SourceRecord
from rigrun.stage.git import try_git
from rigrun.stage.sync.local_tree import LocalTree, scan_working_tree
from rigrun.stage.sync.transfer import Notify, RemoteTree, send, send_tree


class Places(TypedDict):
    path: str
    sources: NotRequired[dict[str, str]]


Sender = Callable[[Host, Notify], Places]


def open_hosts(names: Sequence[str]) -> list[Host]:
    if not (names := names or os.environ.get("RIGRUN_CLUSTER", "").split()):
        raise UserError(f"name a cluster with --cluster. {suggest('', load_clusters())}")
    return named_hosts(names)


def sync_all(hosts: Sequence[Host], sender: Sender, notify: Notify) -> Iterator[tuple[str, Places | UserError]]:
    """Each cluster's outcome, as it comes."""

    def sync_one(host: Host) -> tuple[str, Places | UserError]:
        try:
            return host.name, sender(host, lambda line: notify(f"{host.name}: {line}"))
        except UserError as error:
            return host.name, error

    for future in as_completed([in_background(functools.partial(sync_one, host)) for host in hosts]):
        yield future.result()


def folder_sender(path: str | None, hosts: Sequence[Host]) -> Sender:
    """Without a path, the repository that holds the current folder, or else that folder."""
    folder = Path(path or try_git(Path.cwd(), "rev-parse", "--show-toplevel").text[:-1] or ".").expanduser().resolve()
    if not folder.is_dir():
        raise UserError(f"--path: {path} is not a folder.")
    for host in hosts:
        host.connect()  # while the folder is scanned
    local = _scan(folder)
    for host in hosts:
        trees = Path(host.root, "trees")
        if not host.cluster.host and os.fsencode(os.path.relpath(trees, folder)) in local.manifest.entries:
            raise UserError(f"the root of cluster '{host.name}' lies in {folder}. Move it, or have git ignore it.")

    def sender(host: Host, notify: Notify) -> Places:
        return {"path": str(send(RemoteTree(host, host.root, local.key), lambda: local, notify).path)}

    return sender


def _scan(folder: Path) -> LocalTree:
    try:
        return scan_working_tree(folder)
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}.") from None


def suite_sender(name: str, source_options: Sequence[str], hosts: Sequence[Host]) -> Sender:
    """`path` is the suite's files. `prepare` sees the cluster's variables, so each cluster has its own sources."""
    from rigrun.load.catalog import suite_file
    from rigrun.load.loader import load_suite
    from rigrun.stage.sources import Sources, check_overrides, parse_overrides

    suite, overrides = load_suite(name, suite_file(name)), parse_overrides(source_options)
    check_overrides(overrides, [suite])
    trees = {}
    earlier: list[SourceRecord] = []
    for host in hosts:
        sources = Sources(overrides, host.cluster.env, earlier)
        trees[host.name] = sources.files(suite), {source: sources.tree(suite, source) for source in suite.spec.sources}
        earlier = sources.records

    def sender(host: Host, notify: Notify) -> Places:
        files, by_name = trees[host.name]
        paths = {source: str(send_tree(host, host.root, tree, notify).path) for source, tree in by_name.items()}
        return {"path": str(send_tree(host, host.root, files, notify).path), "sources": paths}

    return sender
