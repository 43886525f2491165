# shellcheck shell=bash
# Runs the job in its image. The command and its variables go in on standard input, so no list of arguments and no
# `inspect` shows a secret.
become_job() {
  local name feed device_flags=() inside=()
  if [[ $assigned && ${engine[0]} ]]; then "offer_$device_kind" || exit 125; fi
  [[ $assigned || $SLURM_JOB_GPUS ]] || inside+=(NVIDIA_VISIBLE_DEVICES=void)
  # shellcheck disable=SC2053
  for name in $(compgen -e); do [[ $name != $passed_on ]] || inside=("$name=${!name}" "${inside[@]}"); done
  printf -v feed '%q ' export "${environment[@]}" "JOB_DIR=$attempt/files" "RIGRUN_DEVICES=$assigned" "${inside[@]}"
  printf -v feed '%s\nbash -eo pipefail -c %q bash </dev/null; code=$?\n' "$feed" "$1"
  # Under Docker, what the job wrote belongs to root, and its user could never remove it.
  [[ ${engine[0]} != docker ]] || printf -v feed '%schown -hR --reference=%q %q %q\n' "$feed" "$attempt" "$attempt/files" "$work/tree"
  mounts+=("$attempt:$attempt" "$work/tree:$work/tree" ${workdir:+"$work/tree:$workdir"})
  # shellcheck disable=SC2016
  exec < <(printf '%sexit "$code"\n' "$feed")
  if [[ ${engine[0]} ]]; then run_with_engine; else run_with_pyxis; fi
}

run_with_engine() {
  local mount volumes=()
  for mount in "${mounts[@]}"; do volumes+=(--volume "$mount"); done
  exec "${engine[@]}" run --rm --interactive --name "rigrun-$tag" --label rigrun --network host --ipc host \
    --workdir "${workdir:-$work/tree}" --entrypoint bash "${volumes[@]}" "${device_flags[@]}" "${run_options[@]}" "$image" -s
}

# pyxis removes a container that has no name when its step ends, and Slurm confines it to its devices.
run_with_pyxis() {
  local IFS=,
  [[ ! $image =~ ^([^/#]*[.:][^/#]*|localhost)/(.*) ]] || image="${BASH_REMATCH[1]}#${BASH_REMATCH[2]}"
  exec srun --nodes=1 --ntasks=1 --export=ALL --container-image="$image" --container-mounts="${mounts[*]}" \
    --container-workdir="${workdir:-$work/tree}" --no-container-entrypoint --no-container-mount-home "${run_options[@]}" bash -s
}

# Rootless podman keeps a helper for all of a user's containers; started here, it is not taken for the job's.
wake_engine() { [[ ${engine[0]} != podman ]] || (ulimit -S -x hard && "${engine[@]}" ps >/dev/null); }

remove_container() {
  [[ ${engine[0]} ]] || return 0
  timeout 60 "${engine[@]}" kill "rigrun-$tag" &>/dev/null
  timeout 60 "${engine[@]}" rm --force "rigrun-$tag" &>/dev/null
}
