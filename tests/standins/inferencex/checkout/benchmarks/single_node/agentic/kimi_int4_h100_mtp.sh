#!/bin/bash
# shellcheck source=/dev/null
source /workspace/benchmarks/results.sh
[[ -f utils/aiperf/pyproject.toml ]] || exit 1
write_replay
