# shellcheck shell=bash
# Runs the command $1 for at most $2, and silently for at most $3, hundredths of a second. Sets `ending` and `code`.
supervise() {
  local worker go output began copier='' unwritten=''
  set -m
  coproc { read -r; enter_job "$1" </dev/null; } 2>&1
  worker=$! go=${COPROC[1]}
  set +m
  exec {output}<&"${COPROC[0]}" {go}>&-
  {
    watch "$2" "$3"
    end_leftovers
    wait "$worker"
    code=$?
    # Only a process beyond our reach, such as one under sudo, can still hold the pipe.
    until listen 5; (($? == 1)); do [[ $heard ]] || { kill -KILL "$copier"; break; }; done
  } 2>/dev/null
  [[ -z $unwritten || $ending != exit ]] || ending=disk-full
  exec {output}<&-
}

# Waits up to $1 seconds for the output to end (status 1). It comes through a pipe, because a job that reopens
# /dev/stderr would truncate a file. The first byte starts a copier, and from then on we hear only its complaints.
listen() {
  local byte status pipe=$output
  heard=
  LC_ALL=C IFS= read -r -d '' -n 1 -t "$1" -u "$pipe" byte
  status=$?
  [[ $byte || $status == 0 ]] || return "$status"
  heard=1
  [[ -z $copier ]] || { unwritten=1; return 0; }
  exec {output}< <(trap '' TERM INT HUP; copy_output "$byte" <&"$pipe" 2>&1 >>"$attempt/log") {pipe}<&-
  copier=$!
}

copy_output() { printf %s "$1" && exec cat; }

# Returns when the worker has ended, or must.
watch() {
  local spoke size last_size
  clock
  began=$now spoke=$now ending=
  until [[ $ending ]]; do
    listen 0.25 || (($? > 128)) || is_exiting || sleep 0.1
    clock
    if (($2)) && size=$(stat -c %s "$attempt/log") && [[ $size != "$last_size" ]]; then spoke=$now last_size=$size; fi
    if [[ -z $cleaning_up ]] && is_cancelled; then ending=cancelled
    elif [[ $unwritten ]] || is_exiting; then ending='exit'
    elif ((now - began > $1)) || { ((now - began > 200)) && is_cancelled; }; then ending='timeout'
    elif (($2 && now - spoke > $2)); then ending=silence
    fi
  done
}

# Its output closes a moment before it is gone, so go by the kernel's flag.
is_exiting() {
  local stat
  read -r stat <"/proc/$worker/stat" || return 0
  # shellcheck disable=SC2086
  set -- ${stat##*) }
  (($7 & 4 && ${18} == 1))
}

end_leftovers() {
  local pid=$((worker + 1)) last grace=250
  # A short job can only have left processes among the few pids handed out since it began.
  while [[ $ending == exit && -z $unwritten ]] && read -r _ _ _ _ last </proc/loadavg &&
    ((now - began < 50 && last >= worker && last - worker < 50)); do
    ((pid <= last)) || return 0
    ! find_tagged "${tag}1" $((pid++)) || break
  done
  find_tagged "${tag}1" || return 0
  [[ -z $cleaning_up ]] || grace=25
  kill -TERM "${found[@]}"
  outlast "${tag}1" "$grace"
}

# Becomes the job: its tag, its variables and no others, its folder, and a shell of its own.
enter_job() {
  local entry
  ulimit -S -x "${tag}1" && cd "$work/tree" || exit 125
  # A launcher that has filtered the environment already names the few variables that are left to drop.
  # shellcheck disable=SC2053
  for entry in ${RIGRUN_DROP-$(compgen -e)}; do [[ -z $RIGRUN_DROP && $entry == $inherited ]] || export -n "${entry?}"; done
  for entry in "${callers_venvs[@]}"; do PATH=:$PATH: && PATH=${PATH//:"$entry/bin":/:} && PATH=${PATH:1:-1}; done
  become_job "$1"
}

become_job() {
  set -- "$BASH" "$1" "$layer"
  export "${environment[@]}" JOB_DIR="$attempt/files" RIGRUN_DEVICES="$assigned"
  [[ -z $3 ]] || export VIRTUAL_ENV=$3 PATH=$3/bin:$PATH
  # As in make, a program with plain arguments needs no shell of its own.
  # shellcheck disable=SC2086
  [[ $2 == *[!a-zA-Z0-9\ ./_-]* ]] || ! type -P -- "${2%% *}" >/dev/null || { command $2; exit; }
  exec "$1" -eo pipefail -c "$2" bash
}
