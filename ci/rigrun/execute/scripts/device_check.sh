# shellcheck shell=bash
check_devices() {
  local names
  names=$(eval "$site_setup" &>/dev/null; list_devices "$device_kind") && [[ $names ]] && return
  echo "rigrun: $HOSTNAME has no $device_kind device that answers"
  finish no-device
}
