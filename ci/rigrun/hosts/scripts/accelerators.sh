# shellcheck shell=bash
# Prints the name of each device of a kind, one a line. Status 127: no vendor tool; other failures: no answer.
list_devices() {
  local answer line node
  case $1 in
    cuda) answer=$(ask_driver nvidia-smi -L) ;;
    rocm) answer=$(ask_driver rocm-smi --showproductname) ;;
    mlu) answer=$(ask_driver cnmon) ;;
    npu) answer=$(ask_driver npu-smi info) ;;
  esac || return
  case $1 in
    cuda) while read -r line; do [[ ! $line =~ ^GPU\ [0-9]+:\ ([^\(]*) ]] || echo "${BASH_REMATCH[1]}"; done ;;
    rocm) while read -r line; do [[ ! $line =~ Card\ [Ss]eries:[[:space:]]*(.*) ]] || echo "${BASH_REMATCH[1]}"; done ;;
    mlu) for node in /dev/cambricon_dev[0-9]*; do [[ ! -e $node ]] || echo mlu; done ;;
    npu) for node in /dev/davinci[0-9]*; do [[ ! -e $node ]] || echo npu; done ;;
  esac <<<"$answer"
}

ask_driver() { timeout -k 2 60 "$@"; }
