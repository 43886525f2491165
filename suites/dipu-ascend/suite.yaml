description: PyTorch, then DIPU's and DICP's builds, tests and one-iteration models, on Ascend NPUs
extends: ../common/dipu/dipu.yaml
accelerator: npu
env: {VENDOR: ascend, MODELS_FOR: ascend, MODELS_BUILD: build_ascend910b}
ci: {runner: tps-ascend-ci-910b, cluster: ascend-runner}

sources:
  pytorch:  # v2.0.0
    url: https://github.com/pytorch/pytorch
    commit: c263bd43e8e8502d4726643bc6fd046f0130ac0e
    submodules: true

jobs:
  # It reads nothing of DIPU's or of the suite's scripts, so that no change to those builds it again.
  pytorch:
    source: pytorch
    env: {BUILD_BINARY: 0, BUILD_TEST: 0, USE_CUDA: 0, USE_PRECOMPILED_HEADERS: 1}
    run: |
      [[ -z ${SITE_ENV-} ]] || source "$SITE_ENV"
      CMAKE_PREFIX_PATH=${CONDA_PREFIX-} python setup.py build_ext -i
      python -c 'import torch._C'
    cache: true
    ccache: true
    timeout: 4h

  build: &builds {needs: pytorch, timeout: 60m}
  test: &tests {needs: pytorch, devices: 4, timeout: 60m}  # with fewer cards, test_rt_ddp.py leaves cases out
  one-iter-build: *builds
  one-iter: {needs: pytorch, devices: 1}
  build-torch: null
  test-torch: null
  build-latest: *builds
  test-latest: *tests

  dicp-build:
    <<: *builds
    source: dipu
    run: bash "$SUITE_DIR/dicp_build.sh"
    cache: true
    ccache: true
  dicp-test:
    <<: *tests
    from: dicp-build
    run: bash "$SUITE_DIR/dicp_test.sh"
    devices: 1
    junit: [ops.xml, llama.xml]
    timeout: 2h

coverage:
  include: dipu/torch_dipu/csrc_dipu  # run_ascend_tests.sh does not measure Python
  exclude:
    - dipu/torch_dipu/csrc_dipu/aten/ops/*AutoGenedKernels.cpp
    - dipu/torch_dipu/csrc_dipu/vendor/camb
    - dipu/torch_dipu/csrc_dipu/vendor/cuda
    - dipu/torch_dipu/csrc_dipu/vendor/droplet
    - dipu/torch_dipu/csrc_dipu/vendor/kunlunxin
    - dipu/torch_dipu/csrc_dipu/vendor/muxi
    - dipu/torch_dipu/csrc_dipu/vendor/supa
    - dipu/torch_dipu/csrc_dipu/vendor/topsrider
