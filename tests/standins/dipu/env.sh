# shellcheck shell=bash
# shellcheck disable=SC1091
# Like upstream's, it is sourced, and takes its paths from the current folder.
source "$(git rev-parse --show-toplevel)/standin.sh"
export -f record has_fault
record env "${BASH_SOURCE[0]}" "$@"
export DIPU_ROOT=$PWD/torch_dipu PYTHONPATH=${ASCEND_TORCH_DIR:-$PWD/site_packages}:$PWD
has_fault one-torch || export STANDIN_TORCH=${1-2.0}
