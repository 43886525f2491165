"""One module for each vendor. Outside this package, the code knows none of them."""

from __future__ import annotations

import re

from rigrun.node.accelerators import cuda, mlu, npu, rocm, xpu

ACCELERATORS = {
    "cuda": cuda.ACCELERATOR,
    "rocm": rocm.ACCELERATOR,
    "mlu": mlu.ACCELERATOR,
    "npu": npu.ACCELERATOR,
    "xpu": xpu.ACCELERATOR,
}
# Those by which any vendor chooses a process's devices.
DEVICE_VARIABLES = [name for kind in ACCELERATORS.values() for name in (kind.variable, kind.index_variable) if name]
# With those that a scheduler may set.
ALL_DEVICE_VARIABLES = {*DEVICE_VARIABLES, *(it for kind in ACCELERATORS.values() for it in kind.allocation_variables)}
NO_DEVICES = {**dict.fromkeys(DEVICE_VARIABLES, ""), **{kind.variable: kind.none for kind in ACCELERATORS.values()}}


def former_labels(label: str) -> list[str]:
    """The coarser labels under which the first release recorded this hardware. It went by one of a host's devices."""
    parts = label.split("+")
    rules = [rule for kind in ACCELERATORS.values() for rule in kind.former_labels]
    matches = ((re.fullmatch(pattern, part), template) for part in parts for pattern, template in rules)
    return sorted({*parts, *(match.expand(template) for match, template in matches if match)} - {label})
