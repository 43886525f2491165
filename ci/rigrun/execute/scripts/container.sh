# shellcheck shell=bash
# Runs the job in its image. The command and its variables go in on standard input, so no list of arguments and no
# `inspect` shows a secret. That input stays open while this script lives, and the container ends when it closes.
become_job() {
  local name feed owned=() passed=() device_flags=() inside=() binds=("$attempt" "$attempt" rw "$work/tree" "$work/tree" rw)
  [[ -z $workdir ]] || binds+=("$work/tree" "$workdir" rw)
  share rw "${writable[@]}"
  share ro "${read_only[@]}"
  [[ -z ${engine[0]} ]] || offer_devices || exit 125
  # shellcheck disable=SC2053
  for name in $(compgen -e); do [[ $name != $passed_on ]] || passed+=("$name=${!name}"); done
  [[ ${engine[0]} != docker ]] || owned=("$attempt" "$work/tree")
  printf -v feed '%q ' "$1" "${passed[@]}" "${environment[@]}" "JOB_DIR=$attempt/files" "RIGRUN_DEVICES=$assigned" "${inside[@]}"
  exec < <(printf '%s\nset -- %s\n%s\0' "$(declare -p owned)" "$feed" "$in_container" &&
    exec tail -s 0.2 -f --pid=$$ /dev/null 2>/dev/null)
  # Unlike `bash -s`, this fails if the input does not arrive.
  # shellcheck disable=SC2016
  local start='read -r -d "" && eval "$REPLY"'
  if [[ ${engine[0]} ]]; then run_with_engine; else run_with_pyxis; fi
}

# Mounts each path at its own place, as $1 says, unless the cluster mounts something there.
share() {
  local path
  for path in "${@:2}"; do [[ "$(printf '%s:\n' "${mounts[@]}")" == *":$path:"* ]] || binds+=("$path" "$path" "$1"); done
}

run_with_engine() {
  local mount volumes=()
  for mount in "${mounts[@]}"; do volumes+=(--volume "$mount"); done
  # --mount is a line of CSV, so unlike --volume it takes any path.
  set -- "${binds[@]//\"/\"\"}"
  while (($#)); do
    mount="type=bind,\"source=$1\",\"target=$2\""
    [[ $3 == rw ]] || mount+=,readonly
    volumes+=(--mount "$mount")
    shift 3
  done
  # Networks add up, where other options replace ours.
  [[ " ${run_options[*]}" == *' --net'* ]] || run_options+=(--network host)
  # The engine's own log would keep the output with its secrets unmasked.
  exec "${engine[@]}" run --rm --interactive --name "rigrun-$tag" --label rigrun --log-driver none --stop-timeout 0 \
    --user 0 --ipc host --workdir "${workdir:-$work/tree}" --entrypoint bash \
    "${volumes[@]}" "${device_flags[@]}" "${run_options[@]}" "$image" -c "$start"
}

# pyxis removes a container that has no name when its step ends, and Slurm confines it to its devices.
run_with_pyxis() {
  local listed
  listed=$(printf '%s:%s:%s\n' "${binds[@]}" && printf '%s\n' "${mounts[@]}")
  image=${image#docker.io/}
  [[ ! $image =~ ^([^/#]*[.:][^/#]*|localhost)/(.*) ]] || image="${BASH_REMATCH[1]}#${BASH_REMATCH[2]}"
  exec srun --nodes=1 --ntasks=1 ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} --export=ALL \
    --container-image="$image" --container-mounts="${listed//$'\n'/,}" --container-workdir="${workdir:-$work/tree}" \
    --container-writable --no-container-entrypoint --no-container-mount-home "${run_options[@]}" bash -c "$start"
}

# Rootless podman keeps a helper for all of a user's containers; started here, it is not taken for the job's.
wake_engine() { [[ ${engine[0]} != podman ]] || ((EUID == 0)) || (ulimit -S -x hard && "${engine[@]}" ps >/dev/null); }

remove_container() { [[ -z ${engine[0]} ]] || timeout 60 "${engine[@]}" rm --force "rigrun-$tag" &>/dev/null; }
