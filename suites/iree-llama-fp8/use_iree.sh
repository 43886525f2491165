# shellcheck shell=bash
# shellcheck disable=SC1091
# Takes the model's paths, and puts the tools and the runtime that the job `iree` built before any others.
source "${FILES_INPUTS:?}/paths.sh"
EXPORTER_OPT=$(command -v iree-opt)
export EXPORTER_OPT PATH=${TREE_IREE:?}/build/tools:$PATH PYTHONPATH=$TREE_IREE/build/runtime/bindings/python

# amd-shark is written for the IREE that it pins. This passes its call on in the terms of the one that was built.
iree-compile() {
  local tools=$TREE_IREE/build/tools known word vendor words=()
  known=$("$tools/iree-compile" --help-hidden) || return
  for word; do
    if [[ $word =~ ^--iree-(hip|rocm)-([^=]+)(.*) && $known != *" ${word%%=*}"[\ =]* ]]; then
      for vendor in hip rocm; do
        [[ $known != *" --iree-$vendor-${BASH_REMATCH[2]}"[\ =]* ]] || word=--iree-$vendor-${BASH_REMATCH[2]}${BASH_REMATCH[3]}
      done
    elif [[ $word == *.mlir ]] && ! "$tools/iree-opt" "$word" -o /dev/null 2>/dev/null; then
      # An operation's own syntax changes between releases. MLIR's generic one does not.
      "$EXPORTER_OPT" --mlir-print-op-generic "$word" -o "${word%.mlir}.generic.mlir" || return
      word=${word%.mlir}.generic.mlir
    fi
    words+=("$word")
  done
  echo "$tools/iree-compile ${words[*]}" >&2
  "$tools/iree-compile" "${words[@]}"
}
export -f iree-compile
