#!/bin/bash
# Like upstream's Slurm launchers: clears up, allocates, and prefers a script that names its framework.
set -euo pipefail
rm -f "$GITHUB_WORKSPACE/configs/runners.yaml"
job=$(salloc --gres="gpu:$GPU_COUNT" --no-shell 2>&1 | tee /dev/stderr | grep -oP 'Granted job allocation \K[0-9]+')
srun --jobid="$job" bash -c "enroot import docker://$IMAGE"
base=benchmarks/single_node/$SCENARIO_SUBDIR${EXP_NAME%%_*}_${PRECISION}_mi300x
script=${base}_$FRAMEWORK.sh
[[ -f $script ]] || script=$base.sh
[[ $IMAGE == *editable* ]] && workdir=/ix || workdir=/workspace/
[[ $PRECISION != fp64 ]] || { echo "Unsupported precision: $PRECISION" && exit 1; }
srun --jobid="$job" --container-workdir="$workdir" bash "$script"
