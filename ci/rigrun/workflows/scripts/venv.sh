# shellcheck shell=bash
"${RIGRUN_PYTHON:-python3}" -m venv "$RUNNER_TEMP/rigrun"
PATH=$RUNNER_TEMP/rigrun/bin:$PATH # in this step alone, so that jobs find the machine's own Python
