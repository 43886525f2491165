# shellcheck shell=bash
# An instrumented program writes its counters to the path at which it was compiled, which may be a cached build.
# Under GCOV_PREFIX, the path of each tree that this one descends from leads to this one instead.
own_counters() {
  local counters=$work/counters tree
  lineage=()
  [[ -z $parent_work ]] || lineage=("$origin")
  [[ -z $parent_work || ! -e $parent_work/lineage ]] || mapfile -t lineage <"$parent_work/lineage"
  lineage+=("$work/tree" "$(realpath "$work/tree")" ${workdir:+"$workdir"})
  printf '%s\n' "${lineage[@]}" >"$work/lineage" && remove "$counters" || return
  for tree in "${lineage[@]}"; do
    [[ -e $counters$tree ]] || { mkdir -p "$counters${tree%/*}" && ln -s "$work/tree" "$counters$tree"; } || return
  done
  writable+=("$counters")
  environment+=("GCOV_PREFIX=$counters" GCOV_PREFIX_STRIP=0)
  [[ $gather ]] || return 0
  environment+=("COVERAGE_FILE=$attempt/files/coverage/python.coverage")
  find "$work/tree" -name '*.gcda' -delete # what an earlier job ran is not this one's
}

# A failure of the job itself is the one that is reported. docs/coverage.md describes the file `roots`.
gather_coverage() {
  local run_ending=$ending run_code=$code failure=coverage
  if is_cancelled; then
    ending=cancelled
  elif mkdir -p "$attempt/files/coverage" && cp "$work/lineage" "$attempt/files/coverage/roots"; then
    supervise "$gather" 180000 0
  else
    ending=disk-full
  fi
  has_passed || rm -rf "$attempt/files/coverage"
  [[ $ending != cancelled ]] || failure=cancelled
  if has_passed || [[ $run_ending != exit || $run_code != 0 ]]; then ending=$run_ending code=$run_code; else ending=$failure; fi
}
