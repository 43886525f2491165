# shellcheck shell=bash
# shellcheck disable=SC1091
# Like upstream's, it ignores ASCEND_TORCH_DIR: torch is whichever one Python finds, as among the user's packages.
source standin.sh
export -f record has_fault
cp "${PYTHONUSERBASE:-$HOME/.local}"/lib/*/site-packages/torch.py "$JOB_DIR"
