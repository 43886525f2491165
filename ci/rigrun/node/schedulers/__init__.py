"""One module for each way to start jobs. Outside this package, the code knows none of them."""

from __future__ import annotations

from rigrun.node.schedulers import direct, slurm
from rigrun.node.schedulers.base import Scheduler

DIRECT = "direct"
SCHEDULERS: dict[str, Scheduler] = {DIRECT: direct, "slurm": slurm}
