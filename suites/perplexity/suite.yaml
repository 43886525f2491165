description: amdsharktank's perplexity tests of Llama 3.1 8B, in torch and IREE, on an AMD GPU
extends: ../common/amd-shark/amd-shark.yaml

python:
  env: {TORCH_VERSION: 2.6.0}
  # The script swaps the pinned wave-lang for the newest development wheel; the last line swaps it back.
  setup: |
    amdsharktank/build_tools/install_test_dependencies.sh --torch-version "$TORCH_VERSION" --pytorch-rocm
    pip install -r requirements-iree-pinned.txt
  timeout: 60m

ci:
  workflow: {push: {branches: main}, pull_request: {}}
  timeout: 6h

jobs:
  perplexity:
    # One test a job, so that each has the GPU to itself and a metric of its own, and none can be skipped unnoticed.
    matrix:
      - {ENGINE: torch, PRECISION: f16}
      - {ENGINE: iree, PRECISION: f16}
      - {ENGINE: iree, PRECISION: f8}
    source: amd-shark
    # The tests compile into a folder beside the package, so that must be the job's copy and not the venv's.
    run: |
      python "$SUITE_DIR/baseline.py" "llama3_8B_${PRECISION}_$ENGINE" >"$JOB_DIR/baseline.json"
      mkdir -p perplexity_ci_artifacts
      PYTHONPATH=$PWD/amdsharktank pytest -v -s amdsharktank/tests/evaluate/ \
        -k "perplexity_${ENGINE}_test and test_llama3_8B_$PRECISION" \
        --bs=4 --device=cuda:0 --iree-device=hip://0 --iree-hip-target=gfx942 --iree-hal-target-device=hip \
        --llama3-8b-f16-model-path="$PERPLEXITY_F16_WEIGHTS" \
        --llama3-8b-f8-model-path="$PERPLEXITY_F8_WEIGHTS" \
        --llama3-8b-tokenizer-path="$PERPLEXITY_TOKENIZER_CONFIG" \
        --log-cli-level=INFO --junitxml="$JOB_DIR/results.xml"
    paths: [PERPLEXITY_F16_WEIGHTS, PERPLEXITY_F8_WEIGHTS, PERPLEXITY_TOKENIZER_CONFIG]
    devices: 1
    timeout: 30m
    junit: results.xml
    # The tests hold the mean to 0.5. For one prompt, upstream's own baselines differ by up to 6% between engines.
    reader: {name: perplexity, baseline: baseline.json, tolerance: 0.1}
    metrics: {perplexity: {better: lower}}
