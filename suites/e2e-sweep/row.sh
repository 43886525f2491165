#!/bin/bash
# Runs one row through upstream's $ROW_SCRIPT, and moves what that leaves in the checkout to $JOB_DIR.
set -euo pipefail
shopt -s nullglob

keep_outputs() {
  local file
  for file in "$RESULT_FILENAME"*.json server.log gpu_metrics.csv multinode_server_logs.tar.gz benchmark_logs/*.{out,err}; do
    [[ ! -f $file ]] || mv -- "$file" "$JOB_DIR/"
  done
  for file in results*.json sample*.jsonl meta_env.json; do
    [[ ! -f $file ]] || { mkdir -p "$JOB_DIR/eval" && mv -- "$file" "$JOB_DIR/eval/"; }
  done
}

printf '%s\n' "$ROWS" >"$JOB_DIR/rows.json"
[[ -f $ROW_SCRIPT ]] || { echo "This checkout of InferenceX has no $ROW_SCRIPT, which the row needs."; exit 1; }
rm -f -- "$RESULT_FILENAME"*.json results*.json # a branch may hold the results of an earlier run
trap keep_outputs EXIT

if [[ ${IS_MULTINODE-} == true ]]; then
  # The launchers remove these folders with sudo, so both are inside the job's private tree.
  export GITHUB_WORKSPACE=$PWD BENCHMARK_LOGS_DIR=$PWD/benchmark_logs
  export SLURM_TASK_EPILOG=$SUITE_DIR/remove_containers.sh
fi
bash "$ROW_SCRIPT"
