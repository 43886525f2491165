"""What TorchTitan 0.3 needs in order to train on a CPU."""

import os
import resource
import sys
from collections import Counter
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import torch
from torch.nn.attention.flex_attention import BlockMask, create_block_mask, create_mask
from torch.utils._python_dispatch import TorchDispatchMode

PRODUCTS = {torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.bmm, torch.ops.aten._grouped_mm}


class MatrixProducts(TorchDispatchMode):
    """Counts matrix products by their operands' type, and sums BF16 ones in FP32, as a GPU does.

    On a CPU without BF16 instructions, that is also several times faster than PyTorch's fallback.
    """

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[torch.dtype] = Counter()

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        if operator.overloadpacket not in PRODUCTS:
            return operator(*args, **options)
        stored = getattr(args[1], "_data", args[1]).dtype  # torchao wraps its FP8 numbers in a tensor of a wider type
        self.counts[stored] += 1
        if stored != torch.bfloat16:
            return operator(*args, **options)
        widened = [arg.float() if getattr(arg, "dtype", None) == stored else arg for arg in args]
        return operator(*widened, **options).to(stored)


class CpuDevice:
    """The part of `torch.cuda` that TorchTitan calls. The device's memory is the process's."""

    def _nothing(self, *args: Any) -> None:
        pass

    set_device = synchronize = empty_cache = reset_peak_memory_stats = _nothing

    def current_device(self) -> int:
        return 0

    def get_device_name(self, device: Any = None) -> str:
        return "cpu"

    def get_device_properties(self, device: Any) -> SimpleNamespace:
        return SimpleNamespace(total_memory=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))

    def memory_stats(self, device: Any) -> dict[str, int]:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        return dict.fromkeys(["active_bytes.all.peak", "reserved_bytes.all.peak"], peak)


def plain_attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *, block_mask: BlockMask, scale: float | None, **_: Any
) -> tuple[torch.Tensor, SimpleNamespace]:
    """FlexAttention has no backward pass on a CPU; this gives the same result under the same mask."""
    visible = create_mask(block_mask.mask_mod, len(query), 1, query.size(2), key.size(2), device="cpu")
    attended = torch.nn.functional.scaled_dot_product_attention(
        query.float(), key.float(), value.float(), visible, scale=scale, enable_gqa=True
    )
    return attended.to(query.dtype), SimpleNamespace(lse=None)


def adapt() -> None:
    """Call before importing anything else of TorchTitan, whose modules copy the device as they load."""
    from torchtitan.tools import utils

    utils.device_type, utils.device_module = "cpu", CpuDevice()
    utils.get_local_device = lambda: torch.device("cpu")
    torch.distributed.set_timeout = lambda *args, **options: None  # came after torch 2.13
    sys.modules["torchtitan.distributed.minimal_async_ep.kernels"] = MagicMock()  # unused, but imports Triton

    from torchtitan.models.common import attention

    attention.FlexAttention._compiled_flex_attn = staticmethod(plain_attention)
    attention._compiled_create_block_mask = create_block_mask
