# shellcheck shell=bash
# Takes: partial, path.
touch "$partial" && { mv -T "$partial" "$path" || { [[ -d $path ]] && rm -rf "$partial"; }; }
