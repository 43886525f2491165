# shellcheck shell=bash
# A container gets only its job's device nodes, and sees them numbered from 0. Each `offer_KIND` adds to `device_flags`.
offer_devices() {
  if ((container_devices == 0)); then
    # NVIDIA's runtime reads this as the container is made, and CUDA images say `all`.
    device_flags+=(--env NVIDIA_VISIBLE_DEVICES=void)
  elif [[ -z $offered_kind ]]; then
    [[ -z $assigned || -z $device_variable ]] || inside+=("$device_variable=$assigned")
  elif [[ $assigned ]]; then
    "offer_$offered_kind"
  else
    echo "rigrun: Slurm did not set $device_variable, so it is unknown which devices the container may have"
    return 1
  fi
}

renumber() {
  local commas=${assigned//[!,]/} numbers
  numbers=$(seq -s , 0 "${#commas}")
  inside+=("$device_variable=$numbers" "RIGRUN_DEVICES=$numbers")
}

# By UUID, because under Slurm an index counts within the allocation, and the engine's daemon counts the whole node.
offer_cuda() {
  local device listed line chosen=()
  listed=$'\n'$(nvidia-smi -L)
  for device in ${assigned//,/ }; do
    line=$'\n'"GPU $device:[^(]*[(]UUID: ([^)]*)"
    [[ ! $listed =~ $line ]] || device=${BASH_REMATCH[1]}
    chosen+=("$device")
    [[ ${engine[0]} != podman ]] || device_flags+=(--device "nvidia.com/gpu=$device")
  done
  [[ ${engine[0]} != docker ]] || device_flags+=(--gpus "\"device=$(IFS=,; echo "${chosen[*]}")\"")
  renumber
}

# ROCm counts the GPUs among the readable nodes of the kernel driver's topology, in order.
offer_rocm() {
  local node=0 device properties minors=() topology=${topology:-/sys/class/kfd/kfd/topology/nodes}
  while [[ -d $topology/$node ]]; do
    properties=$(cat "$topology/$node/properties" 2>/dev/null)
    ((++node))
    [[ $properties =~ simd_count\ [1-9] && $properties =~ drm_render_minor\ ([0-9]+) ]] && minors+=("${BASH_REMATCH[1]}")
  done
  device_flags+=(--device /dev/kfd --group-add video --security-opt seccomp=unconfined)
  for device in ${assigned//,/ }; do
    [[ $device != *[!0-9]* && ${minors[device]} ]] || { echo "rigrun: ROCm device $device has no render node"; return 1; }
    device_flags+=(--device "/dev/dri/renderD${minors[device]}")
  done
  renumber
}

offer_mlu() {
  local device
  device_flags+=(--device /dev/cambricon_ctl)
  for device in ${assigned//,/ }; do
    device_flags+=(--device "/dev/cambricon_dev$device")
    [[ ! -e /dev/cambricon_ipcm$device ]] || device_flags+=(--device "/dev/cambricon_ipcm$device")
  done
  renumber
}

offer_npu() {
  local device path
  device_flags+=(--device /dev/davinci_manager --device /dev/devmm_svm --device /dev/hisi_hdc)
  for device in ${assigned//,/ }; do device_flags+=(--device "/dev/davinci$device"); done
  # Ascend's images leave the driver's libraries to the host.
  for path in /usr/local/Ascend/driver /usr/local/dcmi /etc/ascend_install.info "$(type -P npu-smi)"; do
    [[ ! -e $path ]] || share ro "$path"
  done
  renumber
}
