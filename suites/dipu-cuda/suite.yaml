description: DIPU's builds, clang-tidy, tests and one-iteration models, on NVIDIA GPUs
extends: ../common/dipu/dipu.yaml
accelerator: cuda
env: {VENDOR: nv, MODELS_FOR: cuda, MODELS_BUILD: build_cuda}
ci: {runner: github-poc-ci, cluster: cuda, first: [build, tidy]}

jobs:
  build: {timeout: 30m}
  tidy:
    from: build
    uses: dipu
    run: bash "$SUITE_DIR/tidy.sh"
    timeout: 60m
  test: {devices: 2, timeout: 70m}
  one-iter-build: {timeout: 20m}
  one-iter: {login: true, tools: srun}  # upstream's driver submits each model itself
  build-torch: {matrix: &versions {WITH_TORCH: [2.1.1, 2.2.2]}, timeout: 60m}
  test-torch: {matrix: *versions, devices: 2, timeout: 70m}
  build-latest: {timeout: 30m}
  test-latest: {devices: 2, timeout: 60m}

coverage:
  exclude:
    - dipu/torch_dipu/csrc_dipu/aten/ops/*AutoGenedKernels.cpp
    - dipu/torch_dipu/csrc_dipu/vendor/ascend
    - dipu/torch_dipu/csrc_dipu/vendor/camb
    - dipu/torch_dipu/csrc_dipu/vendor/droplet
    - dipu/torch_dipu/csrc_dipu/vendor/kunlunxin
    - dipu/torch_dipu/csrc_dipu/vendor/muxi
    - dipu/torch_dipu/csrc_dipu/vendor/supa
    - dipu/torch_dipu/csrc_dipu/vendor/topsrider
