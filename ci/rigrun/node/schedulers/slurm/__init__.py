"""Slurm."""

from __future__ import annotations

from typing import Sequence

from rigrun.node.schedulers.base import Pace
from rigrun.node.schedulers.slurm.avoiding import avoid, whereabouts
from rigrun.node.schedulers.slurm.cancelling import cancel, cancel_submitted
from rigrun.node.schedulers.slurm.clock import seconds_left
from rigrun.node.schedulers.slurm.partitions import check
from rigrun.node.schedulers.slurm.sbatch import attached, environment, submit
from rigrun.node.schedulers.slurm.sharing import avoidable, grant, limits, narrow, submit_shared
from rigrun.node.schedulers.slurm.states import poll
from rigrun.node.schedulers.slurm.steps import clean_steps, on_each_node, rank_of
from rigrun.node.schedulers.slurm.tracing import trace

__all__ = [
    "PACE",
    "PROGRAMS",
    "VARIABLES",
    "attached",
    "avoid",
    "avoidable",
    "cancel",
    "cancel_submitted",
    "check",
    "clean_steps",
    "environment",
    "grant",
    "limits",
    "narrow",
    "on_each_node",
    "poll",
    "rank_of",
    "seconds_left",
    "submit",
    "submit_shared",
    "trace",
    "whereabouts",
]

PROGRAMS: Sequence[str] = ("sbatch", "squeue", "scancel")
VARIABLES: Sequence[str] = ("SLURM_*", "SLURMD_NODENAME")
PACE = Pace(shortest=2.0, longest=20.0, sustained=0.5)  # Slurm's rate limiter refills two calls a second
