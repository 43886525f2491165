# shellcheck shell=bash
# One visit to a cluster: start attempts, ask Slurm once, read status files. Answers in tab-separated lines.
# It goes on to its end if the connection drops, and any step may be repeated.
trap : PIPE HUP
said=() forgotten=() slurm_is_busy='' slurm_answered=''
declare -A is_listed=()
# All at the end: once a write has failed, bash lets the unwritten text into later command substitutions.
trap 'printf "%s\n" "${said[@]}"' EXIT
say() { local IFS=$'\t'; said+=("$*"); }
refuse() { say refused "$tag" "$1" "${2//[$'\n\t']/ }"; }

is_stopped() { [[ ! -d $folder || -e $folder/stop || -e $folder/stop-$tag ]] && refuse cancelled "its run was cancelled"; }

deliver() {
  attempt=$folder/$place
  [[ ! -e $attempt/status ]] || { say started "$tag"; return 1; }
  ! is_stopped || return
  { mkdir -p "$attempt/files" && printf %s "$script" >"$attempt/job.$$" && chmod +x "$attempt/job.$$" &&
    mv "$attempt/job.$$" "$attempt/job.sh" && write_secrets; } 2>/dev/null && return
  refuse disk-full "its script could not be written"
  return 1
}

write_secrets() {
  local file=$folder/secrets/$tag
  ((${#secrets[@]} == 0)) ||
    (umask 077 && mkdir -p "${file%/*}" && printf '%s\0' "${secrets[@]}" >"$file.$$" && mv "$file.$$" "$file")
}

# Slurm stores a job's environment, and another job's secrets may be in ours.
keep_only_inherited() {
  local name
  # shellcheck disable=SC2053
  for name in $(compgen -e); do [[ $name == $inherited ]] || export -n "${name?}"; done
  for name in "${withheld[@]}"; do export -n "${name?}"; done
}

start_directly() {
  deliver || return
  (keep_only_inherited; cd / && { trap - INT QUIT; exec setsid bash "$attempt/job.sh" "$attempt"; } &>/dev/null &)
  say started "$tag"
}

start_on_slurm() {
  local answer
  [[ -z $slurm_is_busy ]] && deliver || return
  if answer=$(keep_only_inherited; timeout --foreground 60 sbatch "${options[@]}" "$attempt/job.sh" "$attempt" 2>&1); then
    answer=${answer##*$'\n'}
    echo "${answer%%;*}" >"$attempt/slurm_id"
    say started "$tag"
    # Whoever stopped the run meanwhile may have read the queue too early.
    ! is_stopped || cancel_slurm_jobs 30 "$tag" "$attempt"
  elif [[ $? == 124 || ${answer,,} =~ contact|timed\ out|temporar|zero\ bytes|connect|maxsubmit|try\ again|standby ]]; then
    slurm_is_busy=1
    say busy "${answer//[$'\n\t']/ }"
  else
    refuse submit "Slurm refused it: $answer"
  fi
}

ask_slurm() {
  local listed line
  listed=$(my_jobs 30 --states=all --format=$'%i\t%T\t%k\t%r' 2>/dev/null) || return
  slurm_answered=1
  say answered
  while IFS= read -r line; do
    [[ $line != [0-9]* ]] || { say queue "$line"; is_listed[${line%%[!0-9]*}]=1; }
  done <<<"$listed"
}

# Accounting may remember jobs that the controller has forgotten.
ask_accounting() {
  local id state IFS=,
  [[ $slurm_answered && ${forgotten[*]} ]] || return 0
  while IFS='|' read -r id state; do say accounted "$id" "${state%% *}"; done < <(
    timeout 10 sacct --noheader --allocations --parsable2 --format=JobID,State --jobs="${forgotten[*]}" 2>/dev/null
  )
}

# Each of these takes an attempt's tag and folder.
look_on_slurm() {
  local id
  if read -r id 2>/dev/null <"$folder/$2/slurm_id" && [[ $id ]]; then
    say id "$1" "$id"
    [[ ${is_listed[$id]} ]] || forgotten+=("$id")
  fi
  read_status "$@"
}

# One on another login node is beyond our sight, and counts as alive.
look_directly() {
  local pid host
  if IFS=$'\t' read -r _ _ pid host _ 2>/dev/null <"$folder/$2/status"; then
    { [[ $host != "$HOSTNAME" ]] || find_tagged "${1}0" "$pid"; } && say alive "$1"
  fi
  read_status "$@"
}

read_status() {
  local line
  while IFS= read -r line; do say status "$1" "$line"; done 2>/dev/null <"$folder/$2/status"
}

free_space() { say free "$(stat -f -c %a "$folder")"; }
