# shellcheck shell=bash
# Runs the command $1 for at most $2, and silently for at most $3, hundredths of a second. Sets `ending` and `code`.
supervise() {
  local worker copier into_log copying began
  # Output goes through a pipe, because a job that reopens /dev/stderr would truncate a file.
  coproc { trap '' TERM INT HUP; copy_output 3>&1 >>"$attempt/log"; }
  copier=$! into_log=${COPROC[1]}
  exec {copying}<&"${COPROC[0]}" 4>&"$into_log" {into_log}>&-
  set -m
  enter_job "$1" >&4 2>&4 {copying}<&- &
  worker=$!
  set +m
  exec 4>&-
  {
    watch "$2" "$3"
    end_leftovers
    wait "$worker"
    code=$?
    # Only a process beyond our reach, such as one under sudo, can still hold the pipe.
    read -r -t 5 -u "$copying" || (($? == 1)) || kill -KILL "$copier"
    wait "$copier" || [[ $? != 1 || $ending != exit ]] || ending=disk-full
  } 2>/dev/null
  exec {copying}<&-
}

copy_output() { exec cat; }

# Returns when the worker has ended, or must. The copier's end is what wakes it early.
watch() {
  local heard size last_size
  clock
  began=$now heard=$now ending=
  until [[ $ending ]]; do
    read -r -t 0.25 -u "$copying" || (($? > 128)) || ! kill -0 "$worker" || sleep 0.02
    clock
    if (($2)) && size=$(stat -c %s "$attempt/log") && [[ $size != "$last_size" ]]; then heard=$now last_size=$size; fi
    if [[ -z $cleaning_up ]] && is_cancelled; then ending=cancelled
    elif ! kill -0 "$worker"; then ending='exit'
    elif ((now - began > $1)) || { ((now - began > 200)) && is_cancelled; }; then ending='timeout'
    elif (($2 && now - heard > $2)); then ending=silence
    fi
  done
}

end_leftovers() {
  local pid=$worker last grace=250
  # A short job can only have left processes among the few pids handed out since it began, so spare the full search.
  while read -r _ _ _ _ last </proc/loadavg && ((now - began < 50 && last >= worker && last - worker < 50)); do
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
  while IFS= read -r -d '' entry; do
    [[ ${entry%%=*} =~ $inherited ]] || export -n "${entry%%=*}" 2>/dev/null
  done <"/proc/$$/environ"
  for entry in "${callers_venvs[@]}"; do PATH=:$PATH: && PATH=${PATH//:"$entry/bin":/:} && PATH=${PATH:1:-1}; done
  set -- "$BASH" "$1" "$layer"
  export "${environment[@]}" JOB_DIR="$attempt/files" RIGRUN_DEVICES="$assigned"
  [[ -z $3 ]] || export VIRTUAL_ENV=$3 PATH=$3/bin:$PATH
  exec "$1" -eo pipefail -c "$2" bash
}
