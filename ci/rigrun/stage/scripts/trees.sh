# shellcheck shell=bash
# The trees under a cluster's root. Takes: root, key, and `step`, the function to call, with what that takes.
#   KEY                  a tree
#   KEY.SEAL.manifest    what it holds; a tree whose seal has no manifest was damaged
#   KEY.SEAL.sketch      a sample of the manifest, by which a later sync finds a similar tree
#   KEY.partial.*        a sync under way, or interrupted
#   KEY.damaged.*        a tree that was replaced, and that a job may still be reading
set -eo pipefail
shopt -s nullglob
export LC_ALL=C

# Changes with any write, chmod, new file or deletion, but not with a new hard link.
seal_of() {
  local sum
  sum=$(cd "./$1" && ls -lRAnb --block-size=1 --time-style=+%s.%N | tr -s ' ' | cut -d ' ' -f 1,5- | md5sum) || return
  echo "${sum:0:16}"
}

is_intact() { [[ -d $key && -e $key.$(seal_of "$key").manifest ]]; }

# $base is KEY.SEAL. Once damaged, it is never built on again.
is_base_intact() { [[ $(seal_of "${base%.*}") == "${base#*.}" ]] || { rm -f "$base.sketch"; false; }; }

look() {
  local found=
  ! is_intact || { touch -c "$key" 2>/dev/null || :; found=found; }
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
  [[ ! $base ]] || touch -c "${base%.*}" 2>/dev/null || :
  printf '%s\t%s\n' "$work" "$base"
}

# Takes: work, base. The old manifest goes where the new one will land, so that rsync sends only their difference.
link_base() {
  is_base_intact &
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

mkdir -p -- "$root/trees"
CDPATH='' cd -- "$root/trees"
"$step"
