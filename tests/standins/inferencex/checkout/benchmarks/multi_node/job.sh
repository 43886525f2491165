#!/bin/bash
# shellcheck source=/dev/null
source ../results.sh
echo "$NOTE on $SLURM_NNODES nodes"
if ordered hang; then
  # Detached, so that it outlives the job as a container of Docker's daemon does. The lab's nodes share one engine.
  # shellcheck disable=SC2016
  srun --nodes=1 --ntasks=1 bash -c '
    docker run --detach --name "container_sbatch_me_kimi_$SLURM_JOB_ID" "$IMAGE" sleep 300 &&
      touch "$ORDERS/serving" && sleep 300'
fi
for conc in $CONC_LIST; do
  write_result "$conc" "$BENCHMARK_LOGS_DIR/concurrency_${conc}_gpus_24_ctx_8_gen_16.json"
done
