description: Primus' 33 Megatron and TorchTitan pre-training benchmarks, on 8 AMD GPUs
extends: ../common/primus/primus.yaml
python: {vendor: [torch]}
env: {HSA_NO_SCRATCH_RECLAIM: 1}
ci: {runner: primus-lm-bench-torch-rwskq}

jobs:
  megatron:
    matrix:
      MODEL: &megatron [
        llama2_7B-BF16,         llama2_7B-FP8,
        llama2_70B-BF16,        llama2_70B-FP8,
        llama3_8B-BF16,         llama3_8B-FP8,
        llama3_70B-BF16,        llama3_70B-FP8,
        llama3.1_8B-BF16,       llama3.1_8B-FP8,
        llama3.1_70B-BF16,      llama3.1_70B-FP8,
        llama3.3_70B-BF16,      llama3.3_70B-FP8,
        qwen2.5_7B-BF16,        qwen2.5_7B-FP8,
        qwen2.5_72B-BF16,       qwen2.5_72B-FP8,
        mixtral_8x7B_v0.1-BF16, mixtral_8x7B_v0.1-FP8,
        deepseek_v2_lite-BF16,  deepseek_v2_lite-FP8,
        gpt_oss_20B-BF16,       gpt_oss_20B-FP8,
      ]
  torchtitan:
    matrix:
      MODEL: &torchtitan [
        llama3.1_8B-BF16,       llama3.1_8B-FP8,
        llama3.1_70B-BF16,      llama3.1_70B-FP8,
        deepseek_v3_16b-BF16,   deepseek_v3_16b-FP8,
        qwen3_0.6B,             qwen3_1.7B,             qwen3_32B,
      ]
  maxtext: null
  cases: {reader: {models: {megatron: *megatron, torchtitan: *torchtitan}, elsewhere: [maxtext]}}
