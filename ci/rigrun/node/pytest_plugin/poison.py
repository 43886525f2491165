"""Errors after which every later call to the device fails, until the process ends."""

from __future__ import annotations

import re
import sys

# A needless fresh process costs only its start, so this errs on the wide side.
_STICKY = (
    r"device.?side assert|illegal.?(?:memory access|instruction|address)|misaligned.?address"
    r"|launch.?(?:fail|timed? ?out)|hardware.?stack|uncorrectable|Memory access fault|device.?lost"
    r"|cudaErrorAssert|CUDA_ERROR_ASSERT|hipErrorAssert|HSA_STATUS_ERROR_|_STATUS_EXECUTION_FAILED"
)
_TORCH_BACKENDS = ("torch.cuda", "torch.xpu", "torch_npu.npu", "torch_mlu.mlu")


def is_shown_in(output: str) -> bool:
    return bool(re.search(_STICKY, output, re.IGNORECASE))


def synchronize() -> None:
    """Raises what a kernel has left behind. It imports nothing, and wakes no device."""
    for name in _TORCH_BACKENDS:
        backend = sys.modules.get(name)
        if backend and getattr(backend, "is_initialized", bool)():
            backend.synchronize()
