# shellcheck shell=bash
echo "$lease" >"$folder/lease.new" && mv "$folder/lease.new" "$folder/lease"
