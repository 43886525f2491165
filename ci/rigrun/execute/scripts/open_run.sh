# shellcheck shell=bash
mkdir -p "${folder%/*}" && (umask 077 && mkdir -p "$folder") && rm -f "$folder/stop" || exit
printf '%s\n' "${uses[@]}" >"$folder/uses" && echo "$lease" >"$folder/lease" || exit
touch -c -- "$folder" "${uses[@]}" 2>/dev/null || true
