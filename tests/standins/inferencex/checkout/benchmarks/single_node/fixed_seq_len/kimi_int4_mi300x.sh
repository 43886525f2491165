#!/bin/bash
# shellcheck source=/dev/null
source /workspace/benchmarks/results.sh
env >/workspace/server.log
[[ $EVAL_ONLY == true ]] || write_result "$CONC" "/workspace/$RESULT_FILENAME.json"
[[ $RUN_EVAL != true ]] || write_score
exit 0
