# shellcheck shell=bash
# Ends the attempts whose tags fit `tags`. Their scripts are asked first, so that they clean up and say what happened.
stop_processes() {
  if find_tagged "${tags}0"; then
    kill -TERM "${found[@]}" 2>/dev/null
    outlast "${tags}0" 525
  fi
  # These have lost their script.
  if find_tagged "${tags}1"; then
    kill -TERM "${found[@]}" 2>/dev/null
    outlast "${tags}1" 25
  fi
}

# Asks until the queue agrees, because a driver may still be submitting.
stop_slurm_jobs() {
  local -A asked=()
  local id fresh
  SECONDS=0
  unset "${!SCANCEL_@}"
  while find_slurm_jobs 4 "$tags" "$work" || return; ((${#ours[@]})); do
    fresh=()
    for id in "${ours[@]}"; do [[ ${asked[$id]} ]] || fresh+=("$id"); asked[$id]=1; done
    ((${#fresh[@]} == 0)) || timeout 4 scancel --quiet "${fresh[@]}" || return
    ((SECONDS < 5)) || break
    sleep 0.2
  done
}

stop_containers() {
  local name names left=()
  names=$(timeout 20 "${engine[@]}" ps --all --filter label=rigrun --format '{{.Names}}') || return
  for name in $names; do [[ $name != rigrun-$tags ]] || left+=("$name"); done
  ((${#left[@]} == 0)) || { timeout 20 "${engine[@]}" kill "${left[@]}"; timeout 20 "${engine[@]}" rm --force "${left[@]}"; } &>/dev/null
}

problem=
# This file reaches what no signal can: a script that has yet to start, or one on a node that Slurm has lost.
if [[ $whole_run ]]; then : >"$folder/stop"; else : >"$folder/stop-$tags"; fi 2>/dev/null
# The scripts on this host stop while Slurm stops the others.
if [[ $has_slurm ]]; then stop_slurm_jobs & fi
stop_processes
[[ -z $has_slurm ]] || { wait $! && cancel_slurm_jobs 4 '' "$work"; } || problem="Slurm does not answer, so queued jobs may remain"
if ((${#engine[@]})) && type -P "${engine[0]}" >/dev/null; then
  stop_containers || [[ $has_slurm ]] || problem="${engine[0]} does not answer, so containers may remain"
fi
[[ -z $whole_run ]] || rm -rf "$folder/secrets"
[[ -z $problem ]] || { echo "$problem" >&2; exit 1; }
[[ -z $whole_run ]] || rm -f "$folder/lease"
