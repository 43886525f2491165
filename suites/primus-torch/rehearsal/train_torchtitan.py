"""Train a tiny model with TorchTitan's own trainer, and check that it ran in the precision that its name says."""

import argparse
import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import torchtitan_on_cpu
from tokenizers import Tokenizer, models, pre_tokenizers

FAMILIES = ("llama3", "qwen3", "deepseek_v3")
PRECISIONS = {"BF16": torch.bfloat16, "FP8": torch.float8_e4m3fn}
WORDS = [f"word{number}" for number in range(128)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=[f"{family}-tiny-{name}" for family in FAMILIES for name in PRECISIONS])
    parser.add_argument("--steps", type=int, default=10)
    arguments = parser.parse_args()
    family, _, precision = arguments.model.split("-")

    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    torchtitan_on_cpu.adapt()
    import_module("torchtitan.tools.logging").init_logger()
    with tempfile.TemporaryDirectory() as folder:
        trainer = configure(family, precision, arguments.steps, Path(folder)).build()
        with torchtitan_on_cpu.MatrixProducts() as products:
            trainer.train()
        trainer.close()
    torch.distributed.destroy_process_group()

    # A framework can accept a precision and ignore it, as megatron-core does with FP8 on a CPU.
    count = products.counts[PRECISIONS[precision]]
    print(f"{count} of {products.counts.total()} matrix products had {precision} operands")
    sys.exit(0 if count else 1)


def configure(family: str, precision: str, steps: int, folder: Path) -> Any:
    """The family's debug configuration, cut to two layers and a few hundred tokens a step."""
    from torchtitan.components.quantization import Float8LinearConverter

    config = getattr(import_module(f"torchtitan.models.{family}.config_registry"), f"{family}_debugmodel")()
    if precision == "FP8":
        converter = Float8LinearConverter.Config(emulate=True, filter_fqns=["lm_head", "router.gate"])
        registry = import_module(f"torchtitan.models.{family}").model_registry
        config.model_spec = registry("debugmodel", converters=[converter])
    del config.model_spec.model.layers[2:]
    config.training.steps, config.training.local_batch_size, config.training.seq_len = steps, 2, 64
    config.training.disable_cuda_graphs = True
    config.activation_checkpoint = None
    config.debug.seed = 0
    config.dump_folder = str(folder / "output")
    config.hf_assets_path = str(write_tokenizer(folder / "tokenizer"))
    config.dataloader.dataset_path = str(write_text(folder / "text"))
    return config


def write_tokenizer(folder: Path) -> Path:
    special = {"bos_token": "<begin>", "eos_token": "<end>"}
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate([*special.values(), *WORDS])}))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(special))
    return folder


def write_text(folder: Path) -> Path:
    """The same words in the same order, from each starting point: learnt within a few steps."""
    folder.mkdir()
    documents = ({"text": " ".join(WORDS[start:] + WORDS[:start])} for start in range(len(WORDS)))
    (folder / "train.json").write_text("\n".join(map(json.dumps, documents)))
    return folder


if __name__ == "__main__":
    main()
