"""NVIDIA's GPUs."""

from __future__ import annotations

import re
from typing import Sequence

from rigrun.node import commands
from rigrun.node.accelerators.base import Accelerator, Exposure, device_flags


def _read_names(listing: str) -> list[str]:
    return [name.strip() for name in re.findall(r"^GPU \d+: ([^(\n]*)", listing, re.MULTILINE)]


def _expose(engine: str, devices: Sequence[str]) -> Exposure:
    """By UUID, because an index may count within an allocation, and the engine's daemon counts the whole node."""
    listing = commands.run(["nvidia-smi", "-L"], 60).text
    uuids = dict(re.findall(r"^GPU (\d+):[^(\n]*\(UUID: ([^)]*)", listing, re.MULTILINE))
    chosen = [uuids.get(device, device) for device in devices]
    if engine == "docker":
        return Exposure(["--gpus", f'"device={",".join(chosen)}"'])
    return Exposure(device_flags(*(f"nvidia.com/gpu={device}" for device in chosen)))


ACCELERATOR = Accelerator(
    vendor="nvidia",
    tool="nvidia-smi",
    tool_arguments=["-L"],
    read_names=_read_names,
    pci="0x10de 0x030[02]",
    variable="CUDA_VISIBLE_DEVICES",
    expose=_expose,
    toolkit_variables=[
        *("CUDA_*", "CUDNN_*", "CUBLAS_*", "CUTLASS_*", "CUDACXX", "CUDAARCHS", "NVCC_*", "NVSHMEM_*", "NVIDIA_TF32_*"),
        *("TORCH_CUDA_*", "TORCH_CUDNN_*", "TRT_*", "HPCX_*"),
    ],
    compilers=["nvcc"],
    # NVIDIA's runtime reads this as the container is made, and CUDA images say `all`.
    hiding_flags=["--env", "NVIDIA_VISIBLE_DEVICES=void"],
)
