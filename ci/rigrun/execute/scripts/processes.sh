# shellcheck shell=bash
# A job's processes are known by a tag, kept in the soft limit on file locks. Linux ignores that limit, and every
# child inherits it, through setsid, `env -i` and a rewritten process title alike.

# Sets `found` to the live processes, among the pids given or else all, whose tag fits the pattern $1.
find_tagged() {
  local pattern=$1 pid text
  shift
  (($#)) || set -- /proc/[0-9]*
  found=()
  for pid; do
    pid=${pid#/proc/} text=
    [[ -e /proc/$pid ]] || continue
    read -r -d '' text <"/proc/$pid/limits"
    [[ $text == *'file locks            '$pattern' '* ]] || continue
    read -r -d '' text <"/proc/$pid/status"
    [[ $text == *State:?Z* && $text == *Threads:?1$'\n'* ]] || found+=("$pid")
  done 2>/dev/null
  ((${#found[@]}))
}

# Sets `now`, in hundredths of a second, from a clock that never steps.
clock() {
  read -r now _ </proc/uptime
  now=$((10#${now/./}))
}

# Gives the tagged processes $2 hundredths of a second to leave, then kills them.
outlast() {
  clock
  local deadline=$((now + $2))
  while find_tagged "$1" && clock && ((now < deadline + 3000)); do
    ((now < deadline)) || kill -KILL "${found[@]}" 2>/dev/null
    sleep 0.02
  done
}
