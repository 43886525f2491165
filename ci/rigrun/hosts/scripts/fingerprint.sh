# shellcheck shell=bash
# Prints one hash of the names, modes, links and bytes in `folders`.
set -eo pipefail
shopt -s globstar dotglob nullglob
export LC_ALL=C
for folder in "${folders[@]}"; do
  cd "$folder"
  paths=(./**/*) files=()
  for path in "${paths[@]}"; do [[ -L $path || ! -f $path ]] || files+=("$path"); done
  for ((at = 0; at < ${#paths[@]}; at += 500)); do stat -c '%f %N' -- "${paths[@]:at:500}"; done
  for ((at = 0; at < ${#files[@]}; at += 500)); do sha256sum -- "${files[@]:at:500}"; done
  echo
done | sha256sum
