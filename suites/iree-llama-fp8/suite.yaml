description: Build IREE, then compile, check, benchmark and serve Llama 3.1 8B FP8 on an AMD GPU
extends: ../common/amd-shark/amd-shark.yaml
code: suite.py
env: {WORKFLOW: .github/workflows/ci_llama_3.1_8b_fp8_from_tom.yml}

sources:
  iree:
    url: https://github.com/iree-org/iree
    commit: 1a6681936a78138f7ae2b0fd9309d28dfe01ac5b  # v3.9.0
    submodules: true
    recursive: false # torch-mlir's own copy of LLVM is not built

python:
  # The compiler's wheel stays for the export alone, as turbine works only with the IREE that it was pinned with.
  # The runtime's goes, so that only the build below can run a module.
  setup: |
    pip install -r pytorch-rocm-requirements.txt
    pip install -r requirements-iree-pinned.txt -r amdsharktank/requirements-tests.txt -e amdsharktank/
    if grep -q '^[^#]*run_serving.sh' "$WORKFLOW"; then pip install -e 'shortfin/[apps]'; fi
    pip uninstall -y iree-base-runtime

venvs:
  # Apart from the other, so that a change to amd-shark does not build IREE again.
  build: {version: "3.11", requirements: build-requirements.txt}

publish: {folder: "%Y-%m-%d-%Hh/llama_3.1-8b-fp8"}

ci:
  workflow: {schedule: 0 */6 * * *}
  refs: {iree: main, amd-shark: main}
  timeout: 4h

jobs:
  inputs:
    env: {INPUTS: LLAMA_FP8_WEIGHTS=--irpa LLAMA_TOKENIZER=--tokenizer LLAMA_TOKENIZER_CONFIG=--tokenizer_config}

  iree:
    source: iree
    venv: build
    run: |
      pip install -r runtime/bindings/python/iree/runtime/build_requirements.txt
      cmake -G Ninja -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo \
        -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DIREE_ENABLE_LLD=ON \
        -DIREE_ENABLE_ASSERTIONS=ON -DIREE_ENABLE_SPLIT_DWARF=ON -DIREE_ENABLE_THIN_ARCHIVES=ON \
        -DIREE_HAL_DRIVER_HIP=ON -DIREE_TARGET_BACKEND_ROCM=ON \
        -DIREE_HIP_TEST_TARGET_CHIP= -DIREE_ROCM_TEST_TARGET_CHIP= \
        -DIREE_BUILD_PYTHON_BINDINGS=ON -DPython3_EXECUTABLE="$(command -v python)"
      cmake --build build
    tools: [cmake, ninja, clang, clang++, ld.lld]
    cache: true
    ccache: true
    timeout: 4h

  compile:  # never cached: the weights can change under the same path
    source: amd-shark
    needs: [inputs, iree]
    run: |
      source "$SUITE_DIR/use_iree.sh"
      cp "${ROCM_PATH:-/opt/rocm}/.info/version" "$JOB_DIR/rocm-version" || echo "ROCm's version is not known"
      bash scripts/export_and_compile.sh --irpa "$LLAMA_FP8_WEIGHTS" --dtype fp8 --bs-prefill 4 --bs-decode 4
      echo "The script exports weights of any type, and these must be FP8:"
      grep -m1 'parameter.*f8E4M3FNUZ' output_artifacts/output.mlir
    timeout: 60m
    reader:
      name: patterns
      find: {export_s: 'taken for exporting: (\d+) s', compile_s: 'taken for compiling: (\d+) s'}
    metrics: {export_s: {better: lower}, compile_s: {better: lower}}

  numerics:
    <<: &on-the-gpu
      from: compile
      needs: [inputs, iree]
      devices: 1
      timeout: 30m
    # The script drops the model's exit status, so a function in place of `python` notes it.
    run: |
      source "$SUITE_DIR/use_iree.sh"
      python() { command python "$@" || echo "run_llm_vmfb exited with status $?" >>"$JOB_DIR/crashes"; }
      export -f python
      bash scripts/validate_numerics.sh --irpa "$LLAMA_FP8_WEIGHTS" \
        --vmfb output_artifacts/output.vmfb --config output_artifacts/config_attn.json \
        --tokenizer "$LLAMA_TOKENIZER" --tokenizer_config "$LLAMA_TOKENIZER_CONFIG"
      if [[ -e $JOB_DIR/crashes ]]; then cat "$JOB_DIR/crashes"; exit 1; fi
    reader:
      name: ../common/amd-shark/readers/answers.py
      expected: ["The capital of the United States is Washington, D.C.", "Yes", "2, 3, 5, 7, 11, 13, 17, 19, 23, 29"]

  benchmark:
    <<: *on-the-gpu
    # Without -e, the script returns only its last benchmark's status.
    run: |
      source "$SUITE_DIR/use_iree.sh"
      bash -e scripts/run_iree_benchmark.sh --parameters "$LLAMA_FP8_WEIGHTS" --model llama-8B-FP8
      python scripts/utils.py --combine-json output_artifacts/benchmark_module --append-isl \
        --output-json output_artifacts/consolidated_benchmark.json
      cp -r output_artifacts/benchmark_module "$JOB_DIR"
    exclusive: true
    reader: {name: google_benchmark, files: benchmark_module/*.json, context: [ISL]}
    metrics:  # the limits are upstream's for an MI325X: 175 ms + 3%, and 8.5 ms + 6%
      prefill_bs4_isl_128_ms: {better: lower}
      prefill_bs4_isl_2048_ms: {better: lower, max: 180.25}
      decode_bs4_isl_128_ms: {better: lower}
      decode_bs4_isl_2048_ms: {better: lower, max: 9.01}
