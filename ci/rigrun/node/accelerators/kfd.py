"""AMD's GPUs as ROCm counts them. Its tools count by PCI address, which on many hosts is another order."""

from __future__ import annotations

import itertools
import os
import re
from typing import NamedTuple, Sequence

from rigrun.node.accelerators.state import NO_ANSWER, State
from rigrun.node.files import read_text

TOPOLOGY = "/sys/class/kfd/kfd/topology/nodes"


class Gpu(NamedTuple):
    node: int
    address: str  # on the PCI bus
    render_node: str


class Seen(NamedTuple):
    """A GPU in a tool's answer."""

    node: float | None  # older tools do not tell
    address: str
    state: State


def gpus() -> list[Gpu]:
    """ROCm counts the GPUs among the readable nodes of the kernel driver's topology, in order."""
    found = []
    for node in itertools.takewhile(lambda node: os.path.isdir(f"{TOPOLOGY}/{node}"), itertools.count()):
        text = read_text(f"{TOPOLOGY}/{node}/properties")
        facts = {name: int(value) for name, value in re.findall(r"(\w+) (\d+)", text)}
        if facts.get("simd_count") and "drm_render_minor" in facts:
            place = facts.get("location_id", 0)
            address = f"{facts.get('domain', 0):04x}:{place >> 8:02x}:{place >> 3 & 31:02x}.{place & 7}"
            found.append(Gpu(node, address, f"/dev/dri/renderD{facts['drm_render_minor']}"))
    return found


def in_runtime_order(seen: Sequence[Seen]) -> dict[str, State]:
    """By the index that ROCR_VISIBLE_DEVICES takes."""
    present = gpus()
    if not present:
        return {str(index): gpu.state for index, gpu in enumerate(sorted(seen, key=lambda gpu: gpu.node or 0))}
    states = {}
    for index, gpu in enumerate(present):
        same = [each for each in seen if each.node == gpu.node]
        same = same or [each for each in seen if each.address.lower() == gpu.address]
        if len(same) == 1:  # a GPU's partitions may share its address
            states[str(index)] = same[0].state
        elif not same and 0 < len(seen) < len(present) and all(each.node is not None for each in seen):
            states[str(index)] = State(fault=NO_ANSWER)
    return states
