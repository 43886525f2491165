# shellcheck shell=bash
echo "$lease" >"$folder/lease.new" && mv "$folder/lease.new" "$folder/lease"
((${#uses[@]} == 0)) || printf '%s\n' "${uses[@]}" >>"$folder/uses"
