# shellcheck shell=bash
# A failure of the job itself is the one that is reported.
clean_up() {
  local run_ending=$ending run_code=$code
  cleaning_up=1
  supervise "$cleanup" 30000 0
  if has_passed || [[ $run_ending != exit || $run_code != 0 ]]; then ending=$run_ending code=$run_code; else ending=cleanup; fi
}
