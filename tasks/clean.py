"""Pruning what old runs left."""

import sys

from invoke.context import Context

from .command import command

_HELP = {
    "cluster": "the cluster whose root to clean (repeatable; default RIGRUN_CLUSTER, or else this machine)",
    "older_than": "remove what has not been used for this long (default 14d, unless --max-size is given)",
    "max_size": "remove the least recently used until each root holds no more than this, such as 50G",
    "dry_run": "only show what would be removed",
}


@command(iterable=["cluster"], help=_HELP)
def clean(
    _: Context, cluster: list[str], older_than: str | None = None, max_size: str | None = None, dry_run: bool = False
) -> bool:
    """Remove old runs, trees, builds and mirrors that nothing is using."""
    from rigrun.clean import prune
    from rigrun.clean.choose import parse_limits
    from rigrun.load.cluster import LOCAL, default_cluster

    names = cluster or [default_cluster() or LOCAL]
    problems = prune.clean(names, parse_limits(older_than, max_size), dry_run=dry_run)
    for problem in problems:
        print(f"rigrun: {problem}", file=sys.stderr)
    return not problems
