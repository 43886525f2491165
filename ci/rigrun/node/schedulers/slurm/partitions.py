"""What Slurm's partitions offer, and whether a job fits."""

from __future__ import annotations

import functools
import re
import shlex
from typing import Mapping, NamedTuple

from rigrun.node.allocation import Allocation
from rigrun.node.environment import ORIGINAL
from rigrun.node.errors import NodeError, suggest
from rigrun.node.schedulers.base import Queue, RefusedError, UnavailableError
from rigrun.node.schedulers.slurm.client import Controller, split_clusters
from rigrun.node.schedulers.slurm.clock import parse_seconds


class Partition(NamedTuple):
    name: str
    is_default: bool
    is_up: bool
    seconds: int | None  # the longest that a job may ask for
    gres: tuple[str, ...]  # of each of its kinds of node, such as gpu:a100:2,gpu:v100:2
    nodes: int = 0  # working or not

    def devices(self, gres: str) -> int:
        """The most that one node has."""
        return max((count_gres(node, gres) for node in self.gres), default=0)


def count_gres(listed: str, gres: str) -> int:
    """In a list such as gpu:a100:2(S:0),gpu:v100:2."""
    plain = re.sub(r"\([^)]*\)", "", listed)
    return sum(map(int, re.findall(rf"(?:^|,){re.escape(gres)}(?::[^,]*)?:(\d+)(?=,|$)", plain)))


def with_defaults(asked: Allocation) -> Allocation:
    """The user's SBATCH_* variables say where jobs go, unless the clusters file or the suite does."""
    return asked._replace(
        partition=asked.partition or ORIGINAL.get("SBATCH_PARTITION"),
        account=asked.account or ORIGINAL.get("SBATCH_ACCOUNT"),
        qos=asked.qos or ORIGINAL.get("SBATCH_QOS"),
    )


def clusters_of(asked: Allocation) -> str:
    """Those that it may go to, as for --clusters. Empty for the usual one."""
    flagged = re.findall(r"(?:^| )(?:--clusters?[= ]|-M ?)([\w.,-]+)", shlex.join(asked.flags))
    return str(flagged[-1] if flagged else ORIGINAL.get("SLURM_CLUSTERS") or ORIGINAL.get("SBATCH_CLUSTERS", ""))


@functools.lru_cache(maxsize=None)
def _partitions(cluster: str) -> dict[str, Partition]:
    """sinfo prints a row for each kind of node in a partition."""
    try:
        lines = Controller(cluster).ask("sinfo", "--noheader", "--all", "--format=%P\t%l\t%a\t%D\t%G", timeout=30)
    except UnavailableError:
        if cluster:  # sbatch says better what is wrong with another cluster
            return {}
        raise
    found: dict[str, Partition] = {}
    for marked, limit, availability, count, gres in (line.split("\t") for line in lines):
        name = marked.rstrip("*")
        offered = [*(found[name].gres if name in found else ()), re.sub(r"\([^)]*\)", "", gres)]
        kinds = tuple(dict.fromkeys(filter(None, offered)))
        nodes = int(count) + (found[name].nodes if name in found else 0)
        found[name] = Partition(name, marked != name, availability == "up", parse_seconds(limit), kinds, nodes)
    if not found:
        raise UnavailableError("Slurm does not answer: sinfo lists no partition")
    return found


def partition_of(asked: Allocation) -> Partition | None:
    """Of a list such as `a,b`, the first. None if only sbatch can tell, as when it chooses among clusters."""
    name, clusters = with_defaults(asked).partition, clusters_of(asked)
    partitions = _partitions(clusters) if split_clusters(clusters) == [clusters] else {}
    if not partitions:
        return None
    for partition in partitions.values():
        if partition.name == name.partition(",")[0] if name else partition.is_default:
            if not partition.is_up:
                raise RefusedError(f"partition {partition.name} is not up.")
            return partition
    wanted = f"partition '{name}'" if name else "default partition"
    raise RefusedError(f"it has no {wanted}. {suggest(name or '', partitions)}")


def check(usual: Allocation, jobs: Mapping[str, Allocation]) -> Queue:
    default, stated = partition_of(usual), with_defaults(usual).partition
    for who, asked in jobs.items():
        partition = partition_of(asked)
        if partition:
            _check_fit(who, asked, partition)
    if not default:
        return Queue(stated or "", f"jobs go to {clusters_of(usual)}")
    limit = f"{default.seconds // 60} minutes" if default.seconds else "no time limit"
    summary = f"partition {default.name}: {limit}, up to {default.devices(usual.gres)} {usual.gres} a node"
    return Queue(stated or default.name, summary, default.devices(usual.gres))


def _check_fit(who: str, asked: Allocation, partition: Partition) -> None:
    if asked.is_timeout_stated and partition.seconds and asked.timeout > partition.seconds:
        limit = f"the {partition.seconds // 60} minutes that partition {partition.name} allows"
        raise NodeError(f"{who} has a timeout above {limit}. Lower it, or choose another partition.")
    if (asked.nodes or 0) > partition.nodes and "," not in (asked.partition or ""):
        raise NodeError(f"{who} needs {asked.nodes} nodes, but partition {partition.name} has {partition.nodes}.")
    if asked.device_flag != "none" and asked.devices > partition.devices(asked.gres):
        offer = f"the nodes of partition {partition.name} offer {' or '.join(partition.gres) or 'no GRES'}"
        advice = "" if partition.gres else " If the site hands out whole nodes, say 'device_flag: none' under 'slurm'."
        raise NodeError(f"{who} needs {asked.gres}:{asked.devices}, but {offer}.{advice}")
