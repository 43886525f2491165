# shellcheck shell=bash
# Prints the index of each of `paths` that does not exist.
for index in "${!paths[@]}"; do [[ -e ${paths[index]} ]] || echo "$index"; done
