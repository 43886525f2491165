description: amdsharktank's perplexity tests of Llama 3.1 8B, in torch and IREE, on an AMD GPU
extends: ../common/amd-shark/amd-shark.yaml
env: {WORKFLOW: .github/workflows/ci_eval_short.yaml}

python:
  # Some commits' script asks for wave's nightly wheel, which by now demands another IREE. It gets the tree's own pin instead.
  setup: |
    pip() {
      [[ $* != *wave/releases/*dev-wheels* ]] || set -- install -c requirements-iree-pinned.txt wave-lang
      command pip "$@"
    }
    export -f pip
    torch=${TORCH_VERSION:-$(grep -Pom1 '^\s*torch-version:\D*\K[\d.]+' "$WORKFLOW")}
    amdsharktank/build_tools/install_test_dependencies.sh --torch-version "$torch" --pytorch-rocm

ci:
  workflow: {push: {branches: main}, pull_request: {}}
  timeout: 6h

jobs:
  inputs:
    env:
      INPUTS: >-
        PERPLEXITY_F16_WEIGHTS=--llama3-8b-f16-model-path
        PERPLEXITY_F8_WEIGHTS=--llama3-8b-f8-model-path
        PERPLEXITY_TOKENIZER_CONFIG=--llama3-8b-tokenizer-path

  perplexity:
    # One test a job, so that each has the GPU to itself and a metric of its own, and none can be skipped unnoticed.
    matrix:
      - {ENGINE: torch, PRECISION: f16}
      - {ENGINE: iree, PRECISION: f16}
      - {ENGINE: iree, PRECISION: f8}
    source: amd-shark
    needs: inputs
    # The tests compile into a folder beside the package, so that must be the job's copy and not the venv's.
    run: |
      source "$FILES_INPUTS/paths.sh"
      options=$(sed 's/#.*//' "$WORKFLOW" | grep -Po -e '--(bs|device|iree-[\w-]+)=\S+') ||
        { echo "$WORKFLOW gives pytest no --bs=, --device= or --iree-*= option."; exit 1; }
      python "$SUITE_DIR/baseline.py" "llama3_8B_${PRECISION}_$ENGINE" >"$JOB_DIR/baseline.json"
      mkdir -p perplexity_ci_artifacts
      PYTHONPATH=$PWD/amdsharktank pytest -v -s amdsharktank/tests/evaluate/ \
        -k "perplexity_${ENGINE}_test and test_llama3_8B_$PRECISION" \
        ${options//[\'\"]/} \
        --llama3-8b-f16-model-path="$PERPLEXITY_F16_WEIGHTS" \
        --llama3-8b-f8-model-path="$PERPLEXITY_F8_WEIGHTS" \
        --llama3-8b-tokenizer-path="$PERPLEXITY_TOKENIZER_CONFIG" \
        --log-cli-level=INFO --junitxml="$JOB_DIR/results.xml"
    devices: 1
    timeout: 30m
    junit: results.xml
    # The tests hold the mean to 0.5. For one prompt, upstream's own baselines differ by up to 6% between engines.
    reader: {name: ../common/amd-shark/readers/perplexity.py, baseline: baseline.json, tolerance: 0.1}
    metrics: {perplexity: {better: lower}}
