description: Build IREE, then compile, check, benchmark and serve Llama 3.1 8B FP8 on an AMD GPU
extends: ../common/amd-shark/amd-shark.yaml

sources:
  iree:
    url: https://github.com/iree-org/iree
    commit: 1a6681936a78138f7ae2b0fd9309d28dfe01ac5b  # v3.9.0
    submodules: true
    recursive: false # torch-mlir's own copy of LLVM is not built

python:
  # IREE's wheels go again, so that only the build below can be what is tested.
  setup: |
    pip install -r requirements-iree-pinned.txt -e amdsharktank/ -e shortfin/
    pip uninstall -y iree-base-compiler iree-base-runtime
  timeout: 60m

venvs:
  # Apart from the other, so that a change to amd-shark does not build IREE again.
  build: {version: "3.11", requirements: build-requirements.txt}

publish: {folder: "%Y-%m-%d-%Hh/llama_3.1-8b-fp8"}

ci:
  workflow: {schedule: 0 */6 * * *}
  refs: {iree: main}
  timeout: 4h

jobs:
  iree:
    source: iree
    venv: build
    run: |
      cmake -G Ninja -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo \
        -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DIREE_ENABLE_LLD=ON \
        -DIREE_ENABLE_ASSERTIONS=ON -DIREE_ENABLE_SPLIT_DWARF=ON -DIREE_ENABLE_THIN_ARCHIVES=ON \
        -DIREE_HAL_DRIVER_HIP=ON -DIREE_TARGET_BACKEND_ROCM=ON -DIREE_HIP_TEST_TARGET_CHIP= \
        -DIREE_BUILD_PYTHON_BINDINGS=ON -DPython3_EXECUTABLE="$(command -v python)"
      cmake --build build
    tools: [cmake, ninja, clang, clang++, ld.lld]
    cache: true
    timeout: 4h

  compile:  # never cached: the weights can change under the same path
    source: amd-shark
    needs: iree
    run: |
      source "$SUITE_DIR/use_iree.sh"
      cp "${ROCM_PATH:-/opt/rocm}/.info/version" "$JOB_DIR/rocm-version" || echo "ROCm's version is not known"
      bash scripts/export_and_compile.sh --irpa "$LLAMA_FP8_WEIGHTS" --dtype fp8 --bs-prefill 4 --bs-decode 4
      echo "The cache's type comes from the weights, and must be FP8:"
      grep '"kv_cache_dtype": "float8_e4m3fnuz"' output_artifacts/config_attn.json
    paths: LLAMA_FP8_WEIGHTS
    timeout: 60m
    reader:
      name: patterns
      find: {export_s: 'taken for exporting: (\d+) s', compile_s: 'taken for compiling: (\d+) s'}
    metrics: {export_s: {better: lower}, compile_s: {better: lower}}

  numerics:
    <<: &on-the-gpu
      from: compile
      needs: iree
      paths: [LLAMA_FP8_WEIGHTS, LLAMA_TOKENIZER, LLAMA_TOKENIZER_CONFIG]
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
      name: answers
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

  serving:  # suite.py makes the offline jobs from this one
    <<: *on-the-gpu
    ports: [PORT]
    tools: [curl]
    service:
      run: |
        source "$SUITE_DIR/use_iree.sh"
        cd output_artifacts
        python -m shortfin_apps.llm.server --host 127.0.0.1 --port "$PORT" --device=hip --device_ids 0 \
          --vmfb=output.vmfb --model_config=config_attn.json --parameters="$LLAMA_FP8_WEIGHTS" \
          --tokenizer_json="$LLAMA_TOKENIZER" --tokenizer_config_json="$LLAMA_TOKENIZER_CONFIG"
      ready: curl --noproxy '*' --fail --max-time 5 "http://127.0.0.1:$PORT/health"
    env:
      REQUEST: >-
        {"text": "<|begin_of_text|>Name the capital of the United States.<|eot_id|>",
        "sampling_params": {"max_completion_tokens": 50}}
    run: |
      curl --noproxy '*' --fail --silent --show-error --max-time 300 "http://127.0.0.1:$PORT/generate" \
        --header 'Content-Type: application/json' --data "$REQUEST" | tee "$JOB_DIR/online_serving.json"
    reader:
      name: serving
      answer: '(assistant\n+)?The capital of the United States is Washington, D\.C\.( \(short for District of Columbia\)\.)?|Washington D\.C\.'
