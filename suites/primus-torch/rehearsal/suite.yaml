description: Tiny models of Primus' families, trained on the CPU by megatron-core and TorchTitan
extends: ../../common/primus/results.yaml
python: {requirements: requirements.txt}
env:
  OMP_NUM_THREADS: 1 # jobs run side by side
  TORCHDYNAMO_DISABLE: 1 # compiling would take longer than training
  GLOO_SOCKET_IFNAME: lo
  HF_HOME: huggingface # in the job's own folder
  HF_HUB_OFFLINE: 1
  WANDB_MODE: disabled

jobs:
  torchtitan:
    matrix:
      MODEL: [deepseek_v3-tiny-BF16, deepseek_v3-tiny-FP8, qwen3-tiny-BF16, llama3-tiny-BF16, llama3-tiny-FP8]
    run: python "$SUITE_DIR/train_torchtitan.py" "$MODEL" --steps 10
    timeout: 10m
    reader: {name: torchtitan, steps: 10, falling_loss: true}
  megatron:
    matrix:
      MODEL: [llama2-tiny-BF16, llama3-tiny-BF16, qwen2.5-tiny-BF16, mixtral-tiny-BF16, deepseek_v2-tiny-BF16, gpt_oss-tiny-BF16]
    run: python "$SUITE_DIR/train_megatron.py" "$MODEL" --steps 10
    timeout: 10m
    reader: {name: megatron, steps: 10, falling_loss: true}
  megatron-tiny-FP8:
    run: python "$SUITE_DIR/train_megatron.py" llama3-tiny-FP8
    skip: Megatron's FP8 needs Transformer Engine and a GPU; on a CPU it would silently train in BF16
