"""Sending trees to clusters."""

import sys
from json import dumps

from invoke.context import Context

from rigrun.errors import UserError
from rigrun.run.options import OPTIONS

from .command import command

_HELP = {
    "cluster": "a cluster to send to (repeatable; default RIGRUN_CLUSTER)",
    "path": "the folder to send (default: the current git tree)",
    "suite": "send this suite's sources and files instead",
    "source": OPTIONS["source"],
    "json": "print each cluster's path as JSON",
}


@command(iterable=["cluster", "source"], help=_HELP)
def sync(
    _: Context,
    cluster: list[str],
    source: list[str],
    path: str | None = None,
    suite: str | None = None,
    json: bool = False,
) -> bool:
    """Send a working tree, or a suite's sources and files, to clusters."""
    from rigrun.stage.sync import clusters

    if suite and path:
        raise UserError("give --path or --suite, not both. To send a folder as a suite's source: --source NAME=PATH.")
    if source and not suite:
        raise UserError("--source replaces a source of a suite. Name that with --suite.")
    hosts = clusters.open_hosts(cluster)
    sender = clusters.suite_sender(suite, source, hosts) if suite else clusters.folder_sender(path, hosts)
    landed = {}
    for name, outcome in clusters.sync_all(hosts, sender, _tell):
        if isinstance(outcome, UserError):
            _tell(f"rigrun: {outcome}")
            continue
        landed[name] = outcome
        if not json:
            sources = "".join(f"\n  {source}: {place}" for source, place in outcome.get("sources", {}).items())
            print(f"{name}: {outcome['path']}{sources}", flush=True)
    if json:
        print(dumps(landed, sort_keys=True))
    if failed := [host.name for host in hosts if host.name not in landed]:
        _tell(f"rigrun: the sync failed on {', '.join(failed)}.")
    return not failed


def _tell(line: str) -> None:
    sys.stderr.write(f"{line}\n")
