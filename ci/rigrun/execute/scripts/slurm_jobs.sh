# shellcheck shell=bash
# A Slurm job is ours if it is this user's and carries our tag, or works inside one of our private trees.

# The one status query. Takes squeue's options after a time limit in seconds.
my_jobs() (
  unset "${!SQUEUE_@}"
  timeout "$1" squeue --noheader --all --user="$EUID" "${@:2}"
)

# Sets `ours` to the unfinished jobs whose tag fits $2 or that work under $3. Fails if Slurm is silent for $1 seconds.
find_slurm_jobs() {
  local listed id comment directory real
  real=$(readlink -m "$3")
  listed=$(my_jobs "$1" --format=$'%i\t%Z\t%k') || return
  ours=()
  while IFS=$'\t' read -r id directory comment; do
    [[ $comment != rigrun:$2 && $directory/ != "$3"/* && $directory/ != "$real"/* ]] || ours+=("${id%%_\[*}")
  done <<<"$listed"
}

cancel_slurm_jobs() (
  unset "${!SCANCEL_@}"
  find_slurm_jobs "$@" && { ((${#ours[@]} == 0)) || timeout "$1" scancel --quiet "${ours[@]}"; }
)

# For a job on the login node, which may have submitted jobs of its own.
cancel_submitted() {
  local deadline=$((SECONDS + 600))
  until cancel_slurm_jobs 30 '' "$work" && return; is_cancelled || ((SECONDS > deadline)); do sleep 2; done
  echo "rigrun: Slurm does not answer, so jobs that this one submitted may still run"
  ! has_passed || ending=cleanup
}
