# shellcheck shell=bash
if [[ -e $RUNNER_TEMP/run/journal.jsonl ]]; then
  trap 'find "$RUNNER_TEMP/run" -type l -delete' EXIT # the upload would follow links
  "$RUNNER_TEMP"/rigrun/bin/rigrun cancel --run "$RUNNER_TEMP/run"
fi
