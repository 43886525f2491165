#!/bin/bash
# shellcheck disable=SC1091
# Runs the vendor's tests. They stop at the first program that fails; the reader looks for the last line.
set -e
source "$SUITE_DIR/lib.sh"
enter_dipu

# With LOGFILE, upstream pipes into tee and loses the exit status. With CI, PyTorch's tests ask for xmlrunner.
unset LOGFILE CI
bash "tests/run_${VENDOR}_tests.sh"
echo "every test program has run"
