#!/bin/bash
# shellcheck disable=SC1091
# Builds DIPU without DIOPI, for DICP.
set -e
source "$SUITE_DIR/lib.sh"
enter_dicp
cd dipu
build_dipu build_dipu_without_diopi
