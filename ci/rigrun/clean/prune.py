"""Cleans each cluster's roots, and says what went and what had to stay."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rigrun.clean.choose import Limits, beyond_limits, by_priority, in_use
from rigrun.console.text import say
from rigrun.errors import UserError
from rigrun.hosts.host import Host, named_hosts
from rigrun.load.cluster import LOCAL, cache_folder, load_clusters
from rigrun.node import roots
from rigrun.node.roots import BUSY, Contents, Lease
from rigrun.node.users import own_root
from rigrun.results import JOURNAL
from rigrun.run.folders import runs_folder
from rigrun.run.journal import is_live, read_state


def clean(names: Sequence[str], limits: Limits, *, dry_run: bool) -> list[str]:
    """Returns what went wrong. One root's failure does not stop the others."""
    hosts = named_hosts(names)
    in_place = [Host(name, cluster) for name, cluster in load_clusters().items() if cluster.runs_in_place]
    problems = []
    pending = [(each, root) for each in reversed(hosts) for root in reversed(_roots(each))]
    while pending:
        host, root = pending.pop()
        try:
            contents = host.remote(roots.scan, None)(root)
            if root == host.root and (own := host.remote(own_root)(root)) != contents.path:
                pending.append((host, own))
            is_cache = not host.cluster.host and root == str(cache_folder())
            others = _leases(in_place) if is_cache else []  # their runs read the cache's trees where they lie
            busy = in_use(contents, others, limits) | dict(_unfinished_runs(contents))
            problems += _prune(host, contents, busy, limits, dry_run=dry_run)
        except UserError as error:
            problems.append(str(error))
    return problems


def _roots(host: Host) -> list[str]:
    is_here = host.name == LOCAL and not host.cluster.host
    here = [str(runs_folder().parent.resolve()), str(cache_folder())] if is_here else []
    return list(dict.fromkeys([*here, host.root]))


def _leases(hosts: Iterable[Host]) -> list[Lease]:
    return [lease for host in hosts for lease in host.remote(roots.scan)(host.remote(own_root)(host.root)).leases]


def _unfinished_runs(contents: Contents) -> Iterator[tuple[str, str]]:
    """A run's journal is the record by which its jobs can be adopted or cancelled."""
    for entry in contents.entries:
        if entry.lock.endswith(JOURNAL):
            folder = Path(contents.path, entry.name)
            try:
                if is_live(folder):
                    yield entry.name, "it is live"
                elif (state := (folder / JOURNAL).stat().st_size and read_state(folder)) and state.detached:
                    yield entry.name, "it is detached; attach to it or cancel it"
                elif state and state.open:
                    yield entry.name, "it may have jobs running; resume or cancel it"
            except (OSError, UserError):
                yield entry.name, "its journal cannot be read from here"


def _prune(host: Host, contents: Contents, busy: Mapping[str, str], limits: Limits, *, dry_run: bool) -> list[str]:
    entries = by_priority(contents.entries, busy)
    sizes = host.remote(roots.measure, None)(contents.path, entries)
    beyond = beyond_limits(entries, sizes, contents.now, limits)[::-1]
    free = [entry for entry in beyond if entry.name not in busy]
    stayed = {} if dry_run else host.remote(roots.prune, None)(contents.path, free)
    reasons = {name: "it came into use" if why == BUSY else "it cannot be moved" for name, why in stayed.items()}
    reasons |= busy
    verb = "would remove" if dry_run else "removed"
    say(f"{host.name}: {contents.path}")
    for entry in beyond:
        if entry.name in reasons:
            say(f"  kept {entry.name}: {reasons[entry.name]}")
        else:
            days = (contents.now - entry.last_use) / 86400
            say(f"  {verb} {entry.name} ({_amount(sizes[entry.name])}, last used {days:.1f} days ago)")
    gone = [sizes[entry.name] for entry in beyond if entry.name not in reasons]
    left = sum(sizes.values()) - sum(gone)
    over = ", which is above --max-size but in use" if left > limits.size else ""
    say(f"  {verb} {len(gone)} of {len(entries)} ({_amount(sum(gone))}), leaving {_amount(left)}{over}")
    return [f"cluster '{host.name}': {why.strip()}" for why in stayed.values() if why != BUSY]


def _amount(size: int) -> str:
    power = min(max(size.bit_length() - 1, 10) // 10, 4)
    return f"{size / 1024**power:.1f}{' KMGT'[power]}"
