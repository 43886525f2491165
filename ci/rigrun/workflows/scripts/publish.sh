# shellcheck shell=bash
if [[ -z $RESULTS ]]; then
  echo "::notice::Nothing is published: the variable RIGRUN_RESULTS is not set."
elif [[ $UNTRUSTED == true ]]; then
  echo "::notice::Nothing is published: the change is a fork's or Dependabot's."
else
  runs=(--run "$RUNNER_TEMP/report")
  [[ ! -d $RUNNER_TEMP/runs ]] || runs+=(--run "$RUNNER_TEMP/runs")
  "$RUNNER_TEMP"/rigrun/bin/rigrun publish "${runs[@]}" --to "$RESULTS"
fi
