# shellcheck shell=bash
write_requirements() { printf '%s\n' "$requirements" >"$entry/requirements.txt"; }
