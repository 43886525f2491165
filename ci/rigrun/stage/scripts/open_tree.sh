# shellcheck shell=bash
# Takes: root, key.
set -e
mkdir -p -- "$root/trees"
cd -- "$root/trees"
if [[ -d $key ]]; then touch -c "$key" || :; printf '%s\t\n' "$PWD"; else printf '%s\t%s\n' "$PWD" "$(mktemp -d "$key.partial.XXXXXX")"; fi
