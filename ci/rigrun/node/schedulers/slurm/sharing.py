"""What a shared allocation can have, what it has been granted, and what each of its jobs is told of that."""

from __future__ import annotations

import functools
import math
import re
from typing import Mapping, Sequence

from rigrun.node.allocation import UNLIMITED, Allocation, Size
from rigrun.node.job import Job
from rigrun.node.schedulers.base import Grant
from rigrun.node.schedulers.slurm import avoiding, inside, sbatch
from rigrun.node.schedulers.slurm.client import Controller
from rigrun.node.schedulers.slurm.clock import parse_seconds
from rigrun.node.schedulers.slurm.partitions import Partition, clusters_of, count_gres, partition_of


def submit_shared(worker: Job, slot: int) -> None:
    assert worker.allocation
    if worker.allocation.pack and worker.allocation.pack.inside:
        inside.start_step(worker, worker.allocation.pack.inside, slot)
    else:
        sbatch.submit(worker, int, lambda: None)


def avoidable(asked: Allocation, nodes: Sequence[str]) -> list[str]:
    if asked.pack and asked.pack.inside:  # which has a node for each worker
        return list(dict.fromkeys(nodes))[: asked.pack.limit - 1]
    return avoiding.avoidable(asked, nodes)


def limits(asked: Allocation) -> tuple[Size, float]:
    partition = None if asked.pack and asked.pack.inside else partition_of(asked)
    if not partition:
        return UNLIMITED, math.inf
    size = _usual_node(clusters_of(asked), partition, asked.gres)
    if asked.device_flag == "none" and not size.devices:  # its worker will count them
        size = size._replace(devices=(asked.pack and asked.pack.devices_per_node) or math.inf)
    return size, partition.seconds or math.inf


@functools.lru_cache(maxsize=None)
def _usual_node(cluster: str, partition: Partition, gres: str) -> Size:
    """What all those with the most devices have."""
    options = ["--noheader", "--exact", f"--partition={partition.name}", "--format=%c\t%m\t%G"]
    rows = (line.split("\t") for line in Controller(cluster).ask("sinfo", *options, timeout=30))
    nodes = [Size(count_gres(listed, gres), int(cpus), int(memory)) for cpus, memory, listed in rows]
    most = max((node.devices for node in nodes), default=0)
    return Size(*map(min, zip(*(node for node in nodes if node.devices == most))))


def grant(asked: Allocation, env: Mapping[str, str]) -> Grant:
    """Slurm may have shortened it. If it does not answer, it is taken to have the least that was asked for."""
    job_id, is_users = env["SLURM_JOB_ID"], bool(asked.pack and asked.pack.inside)
    options = ["--noheader", f"--jobs={job_id}", "--Format=TimeLeft:0\t,OverSubscribe:0\t,tres-per-node:0"]
    left, sharing, gres = [*Controller().run("squeue", *options, timeout=30).text.strip().split("\t"), "", ""][:3]
    seconds = math.inf if left == "UNLIMITED" else parse_seconds(left) or 0 if left else asked.min_timeout
    is_whole = sharing == "NO" if is_users else bool(asked.devices and asked.device_flag == "none")
    if is_users:
        devices = count_gres(re.sub("gres[:/]", "", gres), asked.gres)
    else:  # a whole node with devices that nobody can count serves one job at a time
        devices = (asked.pack and asked.pack.devices_per_node) or 1 if is_whole else asked.devices
    memory = int(env.get("SLURM_MEM_PER_NODE", 0)) or math.inf
    return Grant(job_id, Size(devices, int(env.get("SLURM_CPUS_ON_NODE", 1)), memory), seconds, is_whole)


def narrow(asked: Allocation, env: Mapping[str, str]) -> dict[str, str]:
    """Scripts size themselves by these. Without SLURM_OVERLAP, one job's `srun` would wait for another's."""
    assert asked.pack
    need, cpus = asked.pack.need, ["SLURM_CPUS_ON_NODE", "SLURM_JOB_CPUS_PER_NODE", "SLURM_CPUS_PER_TASK"]
    own = dict.fromkeys(cpus if asked.cpus else (), f"{need.cpus:.0f}")
    if "SLURM_GPUS_ON_NODE" in env:
        own["SLURM_GPUS_ON_NODE"] = str(math.ceil(need.devices))
    if need.memory:
        own["SLURM_MEM_PER_NODE"] = f"{need.memory:.0f}"
    others = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")
    return {**{name: value for name, value in env.items() if name not in others}, **own, "SLURM_OVERLAP": "1"}
