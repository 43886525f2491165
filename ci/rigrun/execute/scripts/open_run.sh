# shellcheck shell=bash
mkdir -p "${folder%/*}" && (umask 077 && mkdir -p "$folder") && rm -f "$folder/stop"
