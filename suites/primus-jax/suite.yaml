description: Primus' 7 MaxText pre-training benchmarks, on 8 AMD GPUs
extends: ../common/primus/primus.yaml
sources:
  requirements:
    # Some commits' primus-cli installs PyTorch's requirements for MaxText too. The venv then has them, to spare each case.
    prepare: |
      grep -q '^[^#]*pip install.* requirements.txt' runner/primus-cli-direct.sh || : >requirements.txt
      { echo; cat requirements-jax.txt; } >>requirements.txt
python:
  vendor: [jax, jaxlib]
  env: {PRIMUS_TURBO_FRAMEWORK: JAX}
# A cluster's `env` can name another interface.
env: {IP_INTERFACE: eth0, NCCL_SOCKET_IFNAME: eth0, GLOO_SOCKET_IFNAME: eth0}
ci: {runner: primus-lm-bench-jax-hhhf5, after: primus-torch}

jobs:
  megatron: null
  torchtitan: null
  maxtext:
    matrix:
      MODEL: &maxtext [deepseek_v2_16B, llama2_70B, llama2_7B, llama3.3_70B, llama3_70B, llama3_8B, mixtral_8x7B]
    timeout: 120m
    silence: 45m # XLA prints nothing while it compiles
  cases: {reader: {models: {maxtext: *maxtext}, elsewhere: [megatron, torchtitan]}}
