# shellcheck shell=bash
if [[ -n $RESULTS ]]; then
  "$RUNNER_TEMP"/rigrun/bin/rigrun history --restore "$RESULTS"
else
  echo "::notice::History is not restored: the variable RIGRUN_RESULTS is not set."
fi
