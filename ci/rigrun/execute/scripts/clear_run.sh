# shellcheck shell=bash
remove "$folder"
