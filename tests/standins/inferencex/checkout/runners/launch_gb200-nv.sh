#!/bin/bash
# Like NVIDIA's: never reads CONC_LIST, as the recipe in its clone of srt-slurm sets the concurrencies.
# shellcheck source=/dev/null
source benchmarks/results.sh
mkdir -p srt-slurm/recipes
echo 'benchmark: {concurrencies: "44x88"}' >"srt-slurm/$CONFIG_FILE"
for conc in 44 88; do write_result "$conc" "${RESULT_FILENAME}_sa-bench_isl_1024_osl_1024_conc${conc}_gpus_8.json"; done
