description: DIPU's builds, tests and one-iteration models, on Cambricon MLUs
extends: ../common/dipu/dipu.yaml
accelerator: mlu
env: {VENDOR: camb, MODELS_FOR: camb, MODELS_BUILD: build_camb}
ci: {runner: github-poc-ci, cluster: camb}

jobs:
  test: {devices: 4}
  one-iter: {login: true, tools: srun}  # upstream's driver submits each model itself
  build-torch: {matrix: {WITH_TORCH: [2.1, 2.1.1]}}
  test-torch: {matrix: {WITH_TORCH: [2.1.1]}, devices: 4}  # the site's torch 2.1 lacks PyTorch's tests
  test-latest: {devices: 4}

coverage:
  exclude:
    - dipu/torch_dipu/csrc_dipu/aten/ops/*AutoGenedKernels.cpp
    - dipu/torch_dipu/csrc_dipu/vendor/ascend
    - dipu/torch_dipu/csrc_dipu/vendor/cuda
    - dipu/torch_dipu/csrc_dipu/vendor/droplet
    - dipu/torch_dipu/csrc_dipu/vendor/kunlunxin
    - dipu/torch_dipu/csrc_dipu/vendor/muxi
    - dipu/torch_dipu/csrc_dipu/vendor/supa
    - dipu/torch_dipu/csrc_dipu/vendor/topsrider
