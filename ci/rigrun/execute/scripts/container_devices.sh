# shellcheck shell=bash
# A container gets only its job's device nodes, and sees them numbered from 0. Each `offer_KIND` adds to `device_flags`.
renumber() {
  local commas=${assigned//[!,]/}
  inside+=("$1=$(seq -s , 0 "${#commas}")")
}

offer_() { :; }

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
  renumber CUDA_VISIBLE_DEVICES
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
  renumber ROCR_VISIBLE_DEVICES
}

offer_mlu() {
  local device
  device_flags+=(--device /dev/cambricon_ctl)
  for device in ${assigned//,/ }; do device_flags+=(--device "/dev/cambricon_dev$device"); done
  renumber MLU_VISIBLE_DEVICES
}

offer_npu() {
  local device
  device_flags+=(--device /dev/davinci_manager --device /dev/devmm_svm --device /dev/hisi_hdc)
  for device in ${assigned//,/ }; do device_flags+=(--device "/dev/davinci$device"); done
  renumber ASCEND_RT_VISIBLE_DEVICES
}
