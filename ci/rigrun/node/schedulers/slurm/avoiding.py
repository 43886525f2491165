"""Keeps jobs off nodes: always off the excluded ones, and off doubtful ones while another could take them."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections import defaultdict
from typing import Mapping, Sequence

from rigrun.node.allocation import Allocation
from rigrun.node.schedulers.base import RefusedError, UnavailableError
from rigrun.node.schedulers.slurm.client import Controller, unfinished
from rigrun.node.schedulers.slurm.partitions import clusters_of, count_gres, partition_of

_WORKING = re.compile(r"(idle|alloc|mix|comp|plnd)[~#%!+-]?")
requests: dict[str, Allocation] = {}  # by tag, of the jobs that this process has submitted


def whereabouts(env: Mapping[str, str]) -> tuple[str, list[str]]:
    numbers = env.get("SLURM_STEP_GPUS") or env.get("SLURM_JOB_GPUS", "")
    return env.get("SLURMD_NODENAME", ""), list(filter(None, numbers.split(",")))


def excluded(asked: Allocation) -> list[str]:
    """With those in its flags, as sbatch takes only the last --exclude."""
    flagged = re.findall(r"(?:^| )(?:--exclude[= ]|-x ?)(\S+)", " ".join(asked.flags))
    return [*asked.exclude, *flagged[-1:]]


def avoidable(asked: Allocation, nodes: Sequence[str]) -> list[str]:
    """As many of them, from the first, as leave it enough nodes that work."""
    unwanted = list(nodes)
    if not unwanted or re.search(r"(^| )(--nodelist|-w)", shlex.join(asked.flags)):
        return []
    try:
        others = _working_nodes(asked) - set(asked.exclude)
    except (UnavailableError, RefusedError):
        return []
    while unwanted and len(others - set(unwanted)) < (asked.nodes or 1):
        unwanted.pop()
    return unwanted


def _working_nodes(asked: Allocation) -> set[str]:
    partition = partition_of(asked)
    if not partition:
        return set()
    options = ["--noheader", "--Node", f"--partition={asked.partition or partition.name}", "--format=%N\t%t\t%G"]
    rows = (line.split("\t") for line in Controller(clusters_of(asked)).ask("sinfo", *options, timeout=30))
    needed = 0 if asked.device_flag == "none" else asked.devices
    return {node for node, state, gres in rows if _WORKING.fullmatch(state) and count_gres(gres, asked.gres) >= needed}


def avoid(nodes: Sequence[str]) -> None:
    """Jobs that are queued keep their place. Slurm refuses the change for one that has begun."""
    alike = defaultdict(list)
    for tag, (controller, job_id) in list(unfinished.items()):
        if tag in requests:
            alike[controller, requests[tag]._replace(name="", timeout=0)].append(job_id)
    for (controller, asked), ids in alike.items():
        names = ",".join(dict.fromkeys([*excluded(asked), *avoidable(asked, [*nodes, *asked.avoid])]))
        with contextlib.suppress(UnavailableError):
            controller.run("scontrol", "update", f"JobId={','.join(ids)}", f"ExcNodeList={names}", timeout=30)
