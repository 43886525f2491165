# shellcheck shell=bash
# The trees under a cluster's root. Takes: root, key, and `step`, the function to call, with what that takes.
#   KEY                  a tree
#   KEY.SEAL.manifest    what it holds; a tree whose seal has no manifest was damaged
#   KEY.SEAL.sketch      a sample of the manifest, by which a later sync finds a similar tree
#   KEY.partial.*        a sync under way, or interrupted
#   KEY.damaged.*        a tree that was replaced, and that a job may still be reading
set -eo pipefail
shopt -s nullglob dotglob
export LC_ALL=C TZ=UTC0

checksum() { md5sum | cut -c 1-12; }

# Each folder's size and latest change, to the nanosecond. The top folder's own time says when it was last used.
times_of() (
  cd "./$1" || return
  for name in *; do printf './%s\0' "$name"; done | du -blS --time --time-style=+%s.%N --files0-from=- | checksum
)

# Each file's name, mode, size and time, to the second.
files_of() { rsync -r --list-only "./$1/" | tail -n +2 | checksum; }

# Changes with any write, chmod, new file or deletion, but not with a new hard link.
seal_of() {
  local seal
  seal=$(files_of "$1" & times=$(times_of "$1") && wait $! && echo "$times") || return
  echo "${seal/$'\n'/-}"
}

is_intact() { [[ -d $key && -e $key.$(seal_of "$key").manifest ]]; }

# $base is KEY.SEAL. Once damaged, it is never built on again.
is_base_intact() { [[ $(seal_of "${base%.*}") == "${base#*.}" ]] || { rm -f "$base.sketch"; false; }; }

# Cleaning goes by this. It may be another user's tree.
mark_used() { touch -c "$1" 2>/dev/null || :; }

look() {
  local found=
  mark_used "$key"
  ! is_intact || found=found
  printf '%s\t%s\n' "$PWD" "$found"
}

# Takes: sketch. Prints a folder to work in, and the newest of the most similar trees.
begin() {
  local work files=(*.sketch) file sample samples score best=0 base=
  work=$(mktemp -d "$key.partial.XXXXXX")
  ((${#files[@]} == 0)) || mapfile -t -n 500 files < <(ls -t -- "${files[@]}" 2>/dev/null)
  for file in "${files[@]}"; do
    [[ -d ${file%%.*} ]] || continue
    read -r -a samples <"$file" || continue
    score=0
    for sample in "${samples[@]}"; do [[ $sketch != *"$sample"* ]] || ((++score)); done
    ((score <= best)) || best=$score base=${file%.sketch}
  done
  [[ ! $base ]] || mark_used "${base%.*}"
  printf '%s\t%s\n' "$work" "$base"
}

# Takes: work, base. The old manifest goes where the new one will land, so that rsync sends only their difference.
link_base() {
  # Nothing may be written through a link that has taken a folder's place.
  { [[ $(times_of "${base%.*}") == "${base#*-}" ]] || is_base_intact; } &
  cp -alT "${base%.*}" "$work/tree"
  ln "$base.manifest" "$work/tree/$key.manifest"
  wait $!
}

# Takes: work, paths.
prune() {
  local at
  cd "$work/tree"
  for ((at = 0; at < ${#paths[@]}; at += 200)); do rm -rf -- "${paths[@]:at:200}"; done
}

# Takes: work, sketch, and base if the tree is linked to one.
land() {
  local seal try
  mv "$work/tree/$key.manifest" "$work/manifest"
  echo "$sketch" >"$work/sketch"
  touch "$work/tree"
  seal=$(seal_of "$work/tree")
  # A base that is intact now was so while it was linked, and while the seal was taken.
  [[ ! $base ]] || is_base_intact
  mv -f "$work/manifest" "$key.$seal.manifest"
  for try in 1 2 3; do
    if mv -T "$work/tree" "$key"; then
      mv -f "$work/sketch" "$key.$seal.sketch"
      break
    fi
    ! is_intact || break
    ((try < 3))
    rm -f "$key".*.sketch
    mv -T "$key" "$key.damaged.${work##*.}$try" || :
  done
  discard
}

# Takes: work.
discard() { rm -rf "$work" || :; }

[[ $root != \~ && $root != \~/* ]] || root=$HOME${root:1}
mkdir -p -- "$root/trees"
CDPATH='' cd -- "$root/trees"
"$step"
