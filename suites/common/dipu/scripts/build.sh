#!/bin/bash
# shellcheck disable=SC1091
# Builds DIPU with DIOPI.
set -e
source "$SUITE_DIR/lib.sh"
enter_dipu

# A version that the site lacks would silently be replaced by its usual one. Builds of one series may share a number.
if [[ ${WITH_TORCH-} ]]; then
  found=$(python -c 'import torch; print(torch.__version__)')
  [[ $found == "$(cut -d. -f1,2 <<<"$WITH_TORCH")".* ]] || fail "torch $WITH_TORCH was asked for, but this is $found"
fi

build_dipu build_dipu
if [[ ${USE_COVERAGE-} == ON && -z $(find build -name '*.gcno' -print -quit) ]]; then
  fail "the build was not instrumented for coverage: it made no .gcno file"
fi
