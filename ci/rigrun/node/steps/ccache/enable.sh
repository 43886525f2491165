# shellcheck shell=bash
# Sourced by a job's shell, after the site's set-up. Puts a wrapper first on PATH for each compiler that is there.
rigrun_wrap() { # a name, and the words that come before its arguments
  printf '#!/usr/bin/env bash\nset -- %s "$@"\nsource %q\n' "$2" "$own/compile.sh" >|"$own/bin/$1"
  chmod +x "$own/bin/$1"
}

rigrun_enable_ccache() {
  local own=${BASH_SOURCE[0]%/*} name real language vendors=()
  if ! real=$(type -P ccache); then
    echo "rigrun: ccache is not on PATH, so everything is compiled"
    return
  fi
  printf 'ccache=%q\n' "$real" >>"$own/live/settings"
  rigrun_wrap ccache ""
  for name in cc c++ gcc g++ {,amd}clang{,++} {gcc,g++,clang,clang++}-{7..30} {x86_64,aarch64}-linux-gnu-g{cc,++} nvcc hipcc; do
    real=$(type -P "$name") || continue
    rigrun_wrap "$name" "$(printf %q "$real")"
    # Builds look for a toolkit beside its compiler, and PyTorch's extensions call that by its full path.
    # shellcheck disable=SC2016
    case $name in
      nvcc) real=$(readlink -f "$real") && export CUDA_HOME=${CUDA_HOME:-${CUDA_PATH:-${real%/bin/*}}} ;;&
      nvcc) export CUDA_PATH=${CUDA_PATH:-$CUDA_HOME} && vendors+=('"$CUDA_HOME/bin/nvcc"') ;;
      hipcc) real=$(readlink -f "$real") && export ROCM_PATH=${ROCM_PATH:-${real%/bin/*}} ;;&
      hipcc) vendors+=('"${ROCM_HOME:-$ROCM_PATH}/bin/hipcc"') ;;
    esac
  done
  if ((${#vendors[@]} == 1)); then
    rigrun_wrap torch-nvcc "${vendors[0]}"
    export PYTORCH_NVCC=${PYTORCH_NVCC:-$(printf %q "$own/bin/torch-nvcc")}
  fi
  for language in C CXX CUDA HIP; do # for the compilers that CMake is given by their paths
    export "CMAKE_${language}_COMPILER_LAUNCHER=$own/bin/ccache"
  done
  export PATH=$own/bin:$PATH
}

rigrun_enable_ccache
