"""Train a tiny model in BF16 with megatron-core's model, gradient buffers, optimizer and schedule.

The package holds no training loop, so the loop is this file's, and logs as Megatron-LM's does.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import megatron_on_cpu
import torch
from megatron.core import parallel_state
from megatron.core.distributed import DistributedDataParallel, DistributedDataParallelConfig, finalize_model_grads
from megatron.core.models.gpt import GPTModel
from megatron.core.models.gpt.gpt_layer_specs import get_gpt_layer_local_spec
from megatron.core.optimizer import OptimizerConfig, get_megatron_optimizer
from megatron.core.pipeline_parallel import get_forward_backward_func
from megatron.core.transformer.transformer_config import MLATransformerConfig, TransformerConfig

BATCH, LENGTH, VOCABULARY = 4, 64, 256

BASE = {
    "num_layers": 2,
    "hidden_size": 64,
    "ffn_hidden_size": 128,
    "num_attention_heads": 4,
    "normalization": "RMSNorm",
    "gated_linear_unit": True,
    "activation_func": torch.nn.functional.silu,
    "add_bias_linear": False,
    "hidden_dropout": 0.0,
    "attention_dropout": 0.0,
    "bf16": True,
    "params_dtype": torch.bfloat16,
    "use_cpu_initialization": True,
    "finalize_model_grads_func": finalize_model_grads,
}
GROUPED_QUERIES = {"num_query_groups": 2}
EXPERTS = {"num_moe_experts": 4, "moe_router_topk": 2, "moe_ffn_hidden_size": 64, "moe_aux_loss_coeff": 0.01}
LATENT_ATTENTION = {
    "multi_latent_attention": True,
    "q_lora_rank": None,
    "kv_lora_rank": 32,
    "qk_head_dim": 16,
    "qk_pos_emb_head_dim": 16,
    "v_head_dim": 16,
    "rope_type": "rope",
}
WINDOW_AND_SINKS = {"window_size": (16, 0), "window_attn_skip_freq": 2, "softmax_type": "learnable"}
FAMILIES: dict[str, dict[str, Any]] = {
    "llama2": {},
    "llama3": GROUPED_QUERIES,
    "qwen2.5": GROUPED_QUERIES | {"add_qkv_bias": True},
    "mixtral": GROUPED_QUERIES | EXPERTS,
    "deepseek_v2": LATENT_ATTENTION | EXPERTS | {"moe_shared_expert_intermediate_size": 64},
    "gpt_oss": GROUPED_QUERIES | EXPERTS | WINDOW_AND_SINKS,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=[f"{family}-tiny-BF16" for family in FAMILIES])
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    megatron_on_cpu.adapt()
    with megatron_on_cpu.CudaMeansCpu():
        parallel_state.initialize_model_parallel()
        train(build(FAMILIES[arguments.model.partition("-")[0]]), arguments.steps, arguments.learning_rate)
    torch.distributed.destroy_process_group()


def build(features: dict[str, Any]) -> DistributedDataParallel:
    latent = "multi_latent_attention" in features
    config = (MLATransformerConfig if latent else TransformerConfig)(**BASE, **features)
    layer = get_gpt_layer_local_spec(config.num_moe_experts, multi_latent_attention=latent, normalization="RMSNorm")
    if latent:
        layer.submodules.self_attention.submodules.core_attention = megatron_on_cpu.LatentAttention
    model = GPTModel(config, layer, VOCABULARY, LENGTH, position_embedding_type="rope").bfloat16()
    return DistributedDataParallel(config, DistributedDataParallelConfig(grad_reduce_in_fp32=True), model)


def train(model: DistributedDataParallel, steps: int, learning_rate: float) -> None:
    settings = OptimizerConfig(lr=learning_rate, bf16=True, params_dtype=torch.bfloat16)
    optimizer = get_megatron_optimizer(settings, [model])
    batches = counting_sequences()
    for step in range(1, steps + 1):
        began = time.perf_counter()
        model.zero_grad_buffer()
        optimizer.zero_grad()
        [losses] = get_forward_backward_func()(
            forward_step_func=forward,
            data_iterator=batches,
            model=[model],
            num_microbatches=1,
            seq_length=LENGTH,
            micro_batch_size=BATCH,
        )
        _, grad_norm, _ = optimizer.step()
        seconds = time.perf_counter() - began
        print(
            f" iteration {step:8}/{steps:8}",
            f"elapsed time per iteration (ms): {seconds * 1000:.1f}",
            f"tokens per GPU (tokens/s/GPU): {BATCH * LENGTH / seconds:.1f}",
            f"lm loss: {losses['lm loss']:.6E}",
            f"grad norm: {grad_norm:.3f} |",
            sep=" | ",
            flush=True,
        )


def counting_sequences() -> Iterator[torch.Tensor]:
    """Each token is the one before it plus one, which a model starts to learn within a few steps."""
    while True:
        yield (torch.randint(VOCABULARY, (BATCH, 1)) + torch.arange(LENGTH + 1)) % VOCABULARY


def forward(batches: Iterator[torch.Tensor], model: DistributedDataParallel) -> tuple[torch.Tensor, Callable[..., Any]]:
    tokens = next(batches)
    positions = torch.arange(LENGTH)
    future = (positions > positions[:, None])[None, None]
    return model(tokens[:, :-1], positions.expand(BATCH, -1), future, labels=tokens[:, 1:]), mean_loss


def mean_loss(per_token: torch.Tensor) -> tuple[torch.Tensor, dict[str, float]]:
    loss = per_token.float().mean()
    return loss, {"lm loss": loss.item()}


if __name__ == "__main__":
    main()
