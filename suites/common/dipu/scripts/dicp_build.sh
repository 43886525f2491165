#!/bin/bash
# shellcheck disable=SC1091
# Builds DIPU without DIOPI, for DICP.
set -e
source "$SUITE_DIR/lib.sh"
enter_dicp "${DICP_USER_BASE:-$PWD/user-base}"
cd dipu
build_dipu build_dipu_without_diopi
