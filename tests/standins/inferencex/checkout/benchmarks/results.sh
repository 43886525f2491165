# shellcheck shell=bash
# Made-up results in upstream's form. A test leaves its orders in $ORDERS, as files named FAULT.CONCURRENCY.
ordered() { [[ -e $ORDERS/$1 ]]; }

write_result() {
  local completed=$(($1 * 10))
  ! ordered "lose.$1" || return 0
  ! ordered "drop.$1" || completed=3
  cat >"$2" <<END
{"model_id": "$MODEL", "max_concurrency": $1, "num_prompts": $(($1 * 10)), "completed": $completed,
 "total_token_throughput": $(($1 * 300)), "output_throughput": $(($1 * 100)),
 "median_ttft_ms": 250, "median_tpot_ms": 20, "median_e2el_ms": 9000}
END
}

write_score() {
  local score=0.95
  ! ordered "skip-eval.$CONC" || return 0
  ! ordered "dull.$CONC" || score=0.5
  echo "{\"lm_eval_version\": \"0\", \"results\": {\"gsm8k\": {\"exact_match,strict-match\": $score}}}" >results_1.json
}
