# shellcheck shell=bash
# The life of one attempt. A launcher passes the attempt's folder; run by hand, the script makes a new one.
main() {
  attempt=${1-} cancelled='' cleaning_up='' assigned='' layer='' code=''
  [[ $attempt ]] || run_by_hand
  shopt -s nullglob dotglob extglob
  # A submission that was repeated, because its answer was lost, ends here.
  set -C && : >"$attempt/status" && set +C || exit 75
  trap 'cancelled=1' TERM INT HUP
  exec </dev/null >>"$attempt/log" 2>&1
  ulimit -S -x "${tag}0" || finish setup
  record waiting
  for step in "${before[@]}"; do
    ! is_cancelled || finish cancelled
    "$step" || { is_cancelled && finish cancelled; finish setup; }
  done
  ! is_cancelled || finish cancelled
  record running
  supervise "$run" "$timeout" "$silence"
  for step in "${after[@]}"; do "$step"; done
  finish "$ending"
}

is_cancelled() { [[ $cancelled || -e $stop_file || -e $stop_file-$tag ]]; }

has_passed() { [[ $ending == exit && $code == 0 ]]; }

# One write of one whole line, which a reader sees either completely or not at all.
record() {
  printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$code" "${EPOCHREALTIME:-$(date +%s.%N)}" $$ "$HOSTNAME" "$assigned" \
    >>"$attempt/status"
}

finish() {
  record "$1" || exit 74
  [[ $1 == cached ]] || { [[ $1 == exit ]] && exit "$code"; }
  exit
}

run_by_hand() {
  attempt=$(mktemp -d) && mkdir "$attempt/files" && : >"$attempt/log" || exit
  tag=9$RANDOM$$ stop_file='' work=${entry:-$attempt}
  echo "This attempt's log and files are in $attempt" >&2
  exec 6> >(read -r)
  tail -n +1 -s 0.05 -f --pid=$! "$attempt/log" 6>&- &
  # shellcheck disable=SC2064
  trap "exec 6>&-; wait $!" EXIT
}

is_empty() { set -- "$1"/* && (($# == 0)); }

remove() { rm -rf "$@" 2>/dev/null || { chmod -R u+w "$@" 2>/dev/null; rm -rf "$@"; }; }

make_tree() {
  [[ $origin || ! -d $work/tree ]] || ! is_empty "$work/tree" || return 0
  remove "$work/tree" && mkdir -p "$work" || return
  if [[ $origin ]]; then cp -aT --reflink=auto "$origin" "$work/tree"; else mkdir -p "$work/tree"; fi
}

# The tree of a job that went wrong stays, to be looked into.
discard_tree() { ! has_passed || { [[ -z $layer ]] && is_empty "$work/tree"; } || remove "$work"; }
