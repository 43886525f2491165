# shellcheck shell=bash
# Locks between all the runs on one host. The kernel releases each when the last process of its job is gone.

# Takes the lock $1, passing flock the other arguments. Sets `held` to its descriptor.
hold() {
  [[ -d $locks/$1 ]] || (umask 0 && mkdir -p "$locks/$1") || finish setup
  exec {held}<"$locks/$1" || finish setup
  flock "${@:2}" "$held" || { exec {held}<&-; return 1; }
}

take_devices() {
  local queue device descriptor taken descriptors
  # Only the job at the head of the queue may take devices, so small jobs cannot starve a large one.
  hold "$device_queue" || return
  queue=$held
  until is_cancelled; do
    taken=() descriptors=()
    for device in "${device_pool[@]}"; do
      ((${#taken[@]} < devices_held)) || break
      hold "${device_kind:-device}-$device" -n && taken+=("$device") descriptors+=("$held")
    done
    if ((${#taken[@]} == devices_held)); then
      printf -v assigned '%s,' "${taken[@]:0:devices}"
      assigned=${assigned%,}
      [[ -z $device_variable ]] || environment+=("$device_variable=$assigned")
      exec {queue}<&-
      return
    fi
    for descriptor in "${descriptors[@]}"; do exec {descriptor}<&-; done
    sleep 0.1
  done
}

# Ports come from below the range that the kernel hands to outgoing connections.
take_ports() {
  local variable port in_use hex
  in_use=$(cut -c 1-60 /proc/net/tcp /proc/net/tcp6 2>/dev/null)
  for variable in "${ports[@]}"; do
    until port=$((20000 + RANDOM % 12000)); printf -v hex ':%04X ' "$port"; [[ $in_use != *"$hex"* ]] && hold "port-$port" -n; do :; done
    environment+=("$variable=$port")
  done
}
