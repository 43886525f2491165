# shellcheck shell=bash
# Every script of the stand-in records its call in $JOB_DIR, and goes wrong if $FAULTS holds a file that says so.

record() {
  local call=$JOB_DIR/calls/$1
  mkdir -p "$call"
  printf '%s\n' "${@:2}" >"$call/arguments"
  env -0 >"$call/env"
  if [[ ${SLURM_JOB_ID-} ]]; then squeue --noheader --jobs="$SLURM_JOB_ID" --format='%P %b'; fi >"$call/slurm"
}

has_fault() { [[ -e ${FAULTS-}/$1 ]]; }
