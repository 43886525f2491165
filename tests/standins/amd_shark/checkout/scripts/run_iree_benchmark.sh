#!/bin/bash
# Like the real one, it goes on after a failure.
echo "$*" >>"$SCRATCH/benchmark.calls"
mkdir -p output_artifacts/benchmark_module
for length in 128 2048; do
  for function in prefill_bs4 decode_bs4; do
    iree-benchmark-module $function $length "output_artifacts/benchmark_module/${4}_${function}_isl_$length.json"
  done
done
