#!/usr/bin/env bash
# Times prefill and decode of the FP8 model in this folder, for a short and a longer input.
set -euo pipefail

results=$JOB_DIR/benchmark_module
page_size=$(python -c 'import json, sys
print(json.load(sys.stdin)["paged_kv_cache"]["paged_kv_block_size_elements_per_device"][0])' <config.json)

benchmark() {
  local function=$1 length=$2 inputs=("${@:3}" "64x${page_size}xf8E4M3FNUZ")
  iree-benchmark-module --device=local-task --module=model.vmfb --parameters=model=model.irpa \
    --function="$function" "${inputs[@]/#/--input=}" --benchmark_repetitions=3 --benchmark_min_time=0.1s \
    --benchmark_context=ISL="$length" --benchmark_out="$results/llama-tiny-FP8_${function}_isl_$length.json"
}

mkdir "$results"
for length in 32 128; do
  pages=$((length / 16))
  benchmark prefill_bs4 "$length" "4x${length}xi64" "4xi64=$length" "4x${pages}xi64"
  benchmark decode_bs4 "$length" 4x1xi64 "4xi64=$((length + 1))" "4xi64=$length" "4x$((pages + 1))xi64"
done
