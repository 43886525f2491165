"""The `slurm` block of a cluster. docs/slurm.md describes each key."""

import os
import shutil
from typing import Literal

from msgspec.structs import asdict, replace

from rigrun.load.suite import Resources
from rigrun.load.values import (
    Count,
    Duration,
    Positive,
)
from rigrun.node.accelerators import ACCELERATORS
from rigrun.node.processes import TAG_VARIABLE


class Slurm(Resources, frozen=True, kw_only=True, omit_defaults=True):
    gres: str = "gpu"
    device_flag: Literal["gres", "gpus-per-node", "gpus", "none"] = "gres"
    min_devices: Count = 0
    pack: Positive | None = None
    max_queued: Positive = 200
    queue_timeout: Duration = 6 * 3600.0
    grace: Duration = 60.0
    retries: Count = 2


class CurrentAllocation(Slurm, frozen=True, kw_only=True):
    """The one that this process was started in. It takes a worker on each node."""

    id: str


def is_on_a_node() -> bool:
    return "SLURMD_NODENAME" in os.environ


def current_partition() -> str | None:
    """None outside an allocation, and where this machine is all of it, and so serves as any host."""
    env = os.environ
    if not (env.get("SLURM_JOB_ID") and shutil.which("srun")) or TAG_VARIABLE in env:
        return None
    is_only_node = is_on_a_node() and env.get("SLURM_JOB_NUM_NODES") == "1"
    if is_only_node and ("SLURM_GPUS_ON_NODE" in env) == any(kind.is_present(env) for kind in ACCELERATORS.values()):
        return None
    return env.get("SLURM_JOB_PARTITION")


def current_allocation(usual: Slurm) -> CurrentAllocation:
    env = os.environ
    queue = {key: env.get(f"SLURM_JOB_{key.upper()}") or getattr(usual, key) for key in ("partition", "account", "qos")}
    nodes = int(env.get("SLURM_JOB_NUM_NODES") or 1)
    return replace(CurrentAllocation(**asdict(usual), id=env["SLURM_JOB_ID"]), pack=nodes, **queue)
