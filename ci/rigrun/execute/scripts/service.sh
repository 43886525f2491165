# shellcheck shell=bash
# Stands in for a job's command: starts its service, waits until that is ready, then runs the command beside it.
in_background() { "$BASH" -eo pipefail -c "$1" bash & }

give_up() {
  tail -n 20 "$JOB_DIR/../service.log"
  echo "rigrun: $1" | tee "$JOB_DIR/../service.failed"
  exit 1
}

# Waits for the process $1 for as long as the service lives.
await() {
  while kill -0 "$service_pid" 2>/dev/null || give_up "the service ended $2"; kill -0 "$1" 2>/dev/null; do
    [[ -z $3 ]] || ((SECONDS <= $3)) || give_up "the service was not ready within $3 s"
    sleep 0.05
  done
  wait "$1"
}

set +e
in_background "$service" >>"$JOB_DIR/../service.log" 2>&1
service_pid=$!
until in_background "$ready" >/dev/null 2>&1; await $! "before it was ready" "$ready_within"; do
  sleep 0.2 &
  await $! "before it was ready" "$ready_within"
done
in_background "$run"
await $! "before the job did"
