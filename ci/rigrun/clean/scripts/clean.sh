# shellcheck shell=bash
# The host's side of `invoke clean`. Takes: root, and `step`, the function to call, with what that takes.
# Answers are records of tab-separated fields, each ended by a NUL.
shopt -s nullglob dotglob
export LC_ALL=C
trash=.rigrun-trash

say() { local IFS=$'\t'; printf '%s\0' "$*"; }

is_locked() { [[ -f $1 ]] && { flock -n -E 75 3; (($? == 75)); } 2>/dev/null 3<"$1"; }

# Takes: key and run, patterns for the names that rigrun gives.
survey() {
  local path at
  # shellcheck disable=SC2206
  local paths=(runs/$run{,/uses,/lease,/stop,/journal.jsonl} builds/$key{,/claims,/complete} {trees,mirrors}/$key*)
  say clock "$(date +%s.%N)" "$EUID" "$PWD"
  for ((at = 0; at < ${#paths[@]}; at += 500)); do
    stat --printf 'path\t%F\t%u\t%.9Y\t%n\0' -- "${paths[@]:at:500}" 2>/dev/null # some may have gone by now
  done
  # shellcheck disable=SC2231
  for path in {trees,mirrors}/$key*.lock; do
    # The lock of an entry that has gone is not worth a process.
    [[ -e ${path%.lock} || -e ${path%.lock}.partial ]] && is_locked "$path" && say locked "$path"
  done
  for path in runs/$run; do
    if [[ ! -x $path || (-e $path/lease && ! (-r $path/lease && -r $path/uses)) ]]; then
      say closed "$path"
    elif [[ -e $path/lease ]]; then
      say lease "$path" "$(<"$path/lease")" "$(<"$path/uses")"
    fi
  done
}

# Takes: paths. A file that several of them share counts towards the first.
measure() { printf '%s\0' "${paths[@]}" | du -0sB1 --files0-from=- 2>/dev/null || :; }

# Takes: names, and for each its stamps, its lock and its paths, the stamps and the paths one a line.
prune() {
  local at complaint
  for at in "${!names[@]}"; do
    if is_locked "${locks[at]}" || has_changed "${stamps[at]}"; then
      say "${names[at]}" busy
    elif ! complaint=$(set_aside "${paths[at]}" 2>&1); then
      say "${names[at]}" "$complaint"
    fi
  done
  empty_trash
}

has_changed() {
  local stamped
  mapfile -t stamped <<<"$1"
  [[ $(stat -c '%.9Y %n' -- "${stamped[@]#* }" 2>/dev/null) != "$1" ]]
}

# However this is interrupted, no half-removed entry is left under a name that counts.
set_aside() {
  local path
  while IFS= read -r path; do
    [[ $path != builds/* ]] || rm -f -- "$path/complete" || return
    mv -T -- "$path" "${path%/*}/$trash.$$.$RANDOM.${path##*/}" || return
  done <<<"$1"
}

empty_trash() {
  local path complaint
  for path in {runs,builds,trees,mirrors}/"$trash".*; do
    [[ -O $path && ! -L $path ]] || continue
    rm -rf --one-file-system -- "$path" 2>/dev/null && continue
    open_up "$path"
    complaint=$(rm -rf --one-file-system -- "$path" 2>&1) || say "$path" "${complaint%%$'\n'*}"
  done
}

# Folders only: a file may be linked into a tree that stays.
open_up() {
  local inner
  [[ -d $1 && ! -L $1 ]] || return 0
  [[ -r $1 && -w $1 && -x $1 ]] || chmod u+rwx -- "$1"
  for inner in "$1"/*/; do open_up "${inner%/}"; done
}

[[ $root != \~ && $root != \~/* ]] || root=$HOME${root:1}
[[ -e $root ]] || exit 0
CDPATH='' cd -- "$root" && "$step"
