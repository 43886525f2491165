"""What megatron-core 0.16 needs in order to train with neither a GPU nor Transformer Engine."""

from collections.abc import Callable
from typing import Any

import torch
from megatron.core.tensor_parallel.random import initialize_rng_tracker
from megatron.core.transformer import multi_latent_attention
from megatron.core.transformer.dot_product_attention import DotProductAttention
from megatron.core.transformer.moe import moe_utils


class CudaMeansCpu(torch.overrides.TorchFunctionMode):
    """Megatron names the device in its code; inside this mode, that name leads to the CPU."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function is torch.Tensor.cuda:
            return args[0]
        options = dict(kwargs or {})
        if "device" in options:
            options["device"] = "cpu"
        result = function(*args, **options)
        asks_for_type_name = function is torch.Tensor.type and isinstance(result, str)
        return result.replace("torch.", "torch.cuda.") if asks_for_type_name else result


class LatentAttention(DotProductAttention):
    """Latent attention passes head widths, which the plain kernel takes from its inputs instead."""

    def __init__(self, *args: Any, k_channels: int = 0, v_channels: int = 0, **options: Any) -> None:
        super().__init__(*args, **options)


def adapt() -> None:
    torch.cuda.current_device = lambda: "cpu"
    torch.cuda.synchronize = lambda device=None: None
    torch.cuda.get_rng_state = lambda device=None: torch.get_rng_state()
    initialize_rng_tracker(inference_rng_tracker=True)  # the one that keeps no CUDA state
    # Two names that are used whether or not Transformer Engine has defined them.
    moe_utils.te_general_gemm = None
    multi_latent_attention.TELinear = type("TELinear", (), {})
