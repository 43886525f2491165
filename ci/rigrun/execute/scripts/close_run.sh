# shellcheck shell=bash
if [[ $keep_trees ]]; then rm -rf "$folder/lease" "$folder/secrets"; else remove "$folder"; fi
