"""A job's `srun` steps: the one that runs it on each node, and the variables of those that it starts itself."""

from __future__ import annotations

import shlex
from typing import Mapping

from rigrun.node.accelerators import ALL_DEVICE_VARIABLES
from rigrun.node.accelerators.base import Accelerator
from rigrun.node.files import replace_text
from rigrun.node.job import Job

# Slurm sets the devices' variables for each step, and then does what a task's prolog prints.
_PROLOG = """#!/bin/bash
printf 'unset %s\\n' {unwanted}
IFS=, read -ra devices <<<"${variable}"
echo "export {index_variable}=$(seq -s, 0 $((${{#devices[@]}} - 1)))"
"""


def on_each_node(nodes: int) -> list[str]:
    """`--wait=0`, or a site's WaitTime would end the others soon after the first has finished."""
    shape = f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1", "--whole", "--overlap"
    return ["srun", *shape, "--mpi=none", "--export=ALL", "--input=all", "--kill-on-bad-exit=1", "--wait=0"]


def rank_of(env: Mapping[str, str]) -> int:
    return int(env["SLURM_NODEID"])


def clean_steps(job: Job, env: Mapping[str, str], vendor: Accelerator | None) -> dict[str, str]:
    if "SLURM_TASK_PROLOG" in env or job.container:
        return {}
    if job.devices.scope:  # a step is given all the devices of a shared allocation
        names = ALL_DEVICE_VARIABLES
        lines = (f"export {name}={env[name]}" if name in env else f"unset {name}" for name in sorted(names))
        text = f"#!/bin/bash\nprintf '%s\\n' {shlex.join(lines)}\n"
    elif vendor and vendor.index_variable:
        unwanted = " ".join(vendor.allocation_variables)
        text = _PROLOG.format(unwanted=unwanted, variable=vendor.variable, index_variable=vendor.index_variable)
    else:
        return {}
    replace_text(f"{job.folder}/task-prolog", text, 0o777)
    return {"SLURM_TASK_PROLOG": f"{job.folder}/task-prolog"}
