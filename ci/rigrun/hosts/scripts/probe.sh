# shellcheck shell=bash
# Describes a host, as tab-separated lines. Takes: root, kinds, visible_variables, has_slurm, passed_on, setup, toolchain.
declare -A tools=([cuda]=nvidia-smi [rocm]=rocm-smi [mlu]=cnmon [npu]=npu-smi)
# PCI vendor and class: a device shows here even when its driver is missing.
declare -A on_the_bus=([cuda]='0x10de 0x030[02]' [rocm]='0x1002 0x12' [mlu]='0xcabc 0x' [npu]='0x19e5 0x12')

say() { local IFS=$'\t'; printf '%s\n' "$*"; }

describe_devices() {
  local kind names name variable device vendor class bus=
  for device in /sys/bus/pci/devices/*; do
    read -r vendor <"$device/vendor" && read -r class <"$device/class" && bus+="$vendor $class "
  done 2>/dev/null
  for kind in "${kinds[@]}"; do
    if ! type -P "${tools[$kind]}" >/dev/null; then
      [[ ! $bus =~ ${on_the_bus[$kind]} ]] || say silent "$kind" "${tools[$kind]} is not on PATH"
    elif names=$(list_devices "$kind" 2>/dev/null) && [[ $names ]]; then
      while read -r name; do say device "$kind" "$name"; done <<<"$names"
    else
      say silent "$kind" "${tools[$kind]} fails or lists no device"
    fi
  done
  for variable in "${visible_variables[@]}"; do
    [[ -z ${!variable+set} ]] || say visible "$variable" "${!variable}"
  done
}

describe_toolchain() {
  local program variable files=(/etc/os-release /opt/rocm/.info/version /usr/local/neuware/version.txt)
  for program in cc c++ clang cmake nvcc hipcc cncc; do
    ! hash "$program" 2>/dev/null || files+=("${BASH_CMDS[$program]}")
  done
  stat -Lc '%n %s %Y' "${files[@]}" /usr/local/Ascend/ascend-toolkit/latest 2>/dev/null
  for variable in $(compgen -e); do
    # shellcheck disable=SC2053
    [[ $variable != $passed_on ]] || printf '%s=%q\n' "$variable" "${!variable}"
  done
  [[ -z $toolchain ]] || "$BASH" -eo pipefail -c "$toolchain"
}

# As in a job, the set-up stops at its first failure.
home=$PWD
trap "echo \"its 'setup' failed\" >&2; exit 1" EXIT
set -eo pipefail
eval "$setup" >&2
set +euo pipefail
trap - EXIT
cd "$home" || exit
[[ $root != \~ && $root != \~/* ]] || root=$HOME${root:1}
if ! { [[ -d $root ]] || mkdir -p "$root"; } || ! cd "$root" || [[ ! -w . ]]; then
  echo "cannot write to its root, $root" >&2
  exit 1
fi
say root "$PWD"
say host "$HOSTNAME"
say system "$(uname -srm)"
say cpus "$(OMP_NUM_THREADS='' nproc)"
say free "$(stat -f -c $'%a\t%S' .)"
if [[ $has_slurm ]]; then
  (unset "${!SINFO_@}"; timeout 30 sinfo --noheader --all --format=$'partition\t%P\t%l\t%a\t%G' 2>/dev/null)
else
  describe_devices
fi
fingerprint=$(set -o pipefail; describe_toolchain | sha256sum) || { echo "its 'toolchain' failed" >&2; exit 1; }
say toolchain "$fingerprint $MACHTYPE"
