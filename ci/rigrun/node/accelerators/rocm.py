"""AMD's GPUs."""

from __future__ import annotations

import itertools
import os
import re
from typing import Sequence

from rigrun.node.accelerators.base import Accelerator, Exposure, device_flags
from rigrun.node.errors import NodeError
from rigrun.node.files import read_text

TOPOLOGY = "/sys/class/kfd/kfd/topology/nodes"


def _read_names(listing: str) -> list[str]:
    return [name.strip() for name in re.findall(r"Card [Ss]eries:(.*)", listing)]


def _render_nodes() -> dict[str, str]:
    """ROCm counts the GPUs among the readable nodes of the kernel driver's topology, in order."""
    nodes = itertools.takewhile(os.path.isdir, (f"{TOPOLOGY}/{number}" for number in itertools.count()))
    gpus = (text for text in (read_text(f"{node}/properties") for node in nodes) if re.search("simd_count [1-9]", text))
    minors = (minor for text in gpus for minor in re.findall(r"drm_render_minor (\d+)", text))
    return {str(index): f"/dev/dri/renderD{minor}" for index, minor in enumerate(minors)}


def _expose(_engine: str, devices: Sequence[str]) -> Exposure:
    nodes = _render_nodes()
    for device in devices:
        if device not in nodes:
            raise NodeError(f"ROCm device {device} has no render node")
    access = ["--group-add", "video", "--security-opt", "seccomp=unconfined"]
    return Exposure([*device_flags("/dev/kfd", *(nodes[device] for device in devices)), *access])


ACCELERATOR = Accelerator(
    vendor="amd",
    tool="rocm-smi",
    tool_arguments=["--showproductname"],
    read_names=_read_names,
    pci="0x1002 0x12",
    variable="ROCR_VISIBLE_DEVICES",
    index_variable="HIP_VISIBLE_DEVICES",
    allocation_variables=["GPU_DEVICE_ORDINAL"],
    expose=_expose,
    toolkit_variables=[
        *("ROCM_*", "HIP_*", "HSA_*", "HIPCC_*", "HIPBLASLT_*", "ROCBLAS_*", "MIOPEN_*", "RCCL_*", "ROCSHMEM_*"),
        *("ROCPROFILER_*", "AMD_*", "AMDGPU_TARGETS", "GPU_ARCHS", "GPU_TARGETS", "GPU_MAX_HW_QUEUES", "HCC_*"),
        *("PYTORCH_ROCM_*", "PYTORCH_HIP_*", "AITER_*", "CK_*", "CUDA_DEVICE_MAX_CONNECTIONS"),
    ],
    toolkit_files=["/opt/rocm/.info/version"],
    compilers=["hipcc"],
)
