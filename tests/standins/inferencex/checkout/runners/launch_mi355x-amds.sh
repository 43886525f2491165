#!/bin/bash
# Like upstream's: submits a job from a folder of the checkout, waits for it, and copies out what it wrote.
mkdir -p "$BENCHMARK_LOGS_DIR" && cd benchmarks/multi_node || exit
sbatch --wait --partition=all --nodes=2 --output="$BENCHMARK_LOGS_DIR/slurm_job-%j.out" job.sh
for file in "$BENCHMARK_LOGS_DIR"/*.json; do cp "$file" "$GITHUB_WORKSPACE/${RESULT_FILENAME}_${file##*/}"; done
exit 0
