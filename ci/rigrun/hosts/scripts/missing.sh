# shellcheck shell=bash
# Prints each of `paths` that does not exist, and each of `tools` that is not on PATH after `setup`.
for index in "${!paths[@]}"; do [[ -e ${paths[index]} ]] || echo "$index"; done
((${#tools[@]} == 0)) || eval "$setup" >&2
for index in "${!tools[@]}"; do type -P "${tools[index]}" >/dev/null || echo $((${#paths[@]} + index)); done
