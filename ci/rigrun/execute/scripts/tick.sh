# shellcheck shell=bash
# One visit to a cluster: start attempts, ask Slurm once, read status files. Answers in tab-separated lines.
# It goes on to its end if the connection drops, and any step may be repeated.
trap : PIPE HUP
say() { local IFS=$'\t'; printf '%s\n' "$*"; }
refuse() { say refused "$tag" "${1//[$'\n\t']/ }"; }

deliver() {
  attempt=$folder/$place
  [[ ! -e $attempt/status ]] || { say started "$tag"; return 1; }
  { mkdir -p "$attempt/files" && printf %s "$script" >"$attempt/job.$$" && chmod +x "$attempt/job.$$" &&
    mv "$attempt/job.$$" "$attempt/job.sh" && write_secrets; } 2>/dev/null && return
  say unwritable "$tag"
  return 1
}

write_secrets() {
  ((${#secrets[@]} == 0)) || (umask 077 && mkdir -p "$folder/secrets" && printf '%s\0' "${secrets[@]}" >"$folder/secrets/$tag")
}

# Slurm stores a job's environment, and another job's secrets may be in ours.
keep_only_inherited() {
  local name
  # shellcheck disable=SC2053
  for name in $(compgen -e); do [[ $name == $inherited ]] || export -n "${name?}"; done
}

start_directly() {
  deliver || return
  (keep_only_inherited; cd / && { trap - INT QUIT; exec setsid bash "$attempt/job.sh" "$attempt"; } &>/dev/null &)
  say started "$tag"
}

start_on_slurm() {
  local answer
  [[ -z $slurm_is_busy ]] && deliver || return
  if answer=$(keep_only_inherited; timeout 60 sbatch "${options[@]}" "$attempt/job.sh" "$attempt" 2>&1); then
    answer=${answer##*$'\n'}
    say started "$tag" "${answer%%;*}"
  elif [[ $? == 124 || ${answer,,} =~ contact|timed\ out|temporar|zero\ bytes|connect|maxsubmit|try\ again|standby ]]; then
    slurm_is_busy=1
    say busy "${answer//[$'\n\t']/ }"
  else
    refuse "$answer"
  fi
}

ask_slurm() {
  local listed line
  listed=$(my_jobs 30 --states=all --format=$'%i\t%T\t%k\t%r' 2>/dev/null) || return
  say answered
  while IFS= read -r line; do [[ -z $line ]] || say queue "$line"; done <<<"$listed"
}

# Accounting may remember jobs that the controller has forgotten.
ask_accounting() {
  local id state
  timeout 10 sacct --noheader --allocations --parsable2 --format=JobID,State --jobs="$1" 2>/dev/null |
    while IFS='|' read -r id state; do say accounted "$id" "${state%% *}"; done
}

# $3 is set for an attempt that was started directly. One on another login node is beyond our sight, and counts as alive.
read_status() {
  local line pid host
  [[ -s $folder/$2/status ]] || return 0
  if [[ $3 ]] && IFS=$'\t' read -r _ _ pid host _ <"$folder/$2/status"; then
    { [[ $host != "$HOSTNAME" ]] || find_tagged "${1}0" "$pid"; } && say alive "$1"
  fi
  while IFS= read -r line; do say status "$1" "$line"; done <"$folder/$2/status"
}

free_space() { say free "$(stat -f -c %a "$folder")"; }
