# shellcheck shell=bash
# Runs a source's `prepare`, $1, in a process group that ends with it, or with the runner if that is killed.
{ tail -s 0.2 -f --pid="$PPID" /dev/null; kill -KILL 0; } &>/dev/null &
"$BASH" -eo pipefail -c "$1" bash
code=$?
trap '' TERM
kill -TERM 0
exit "$code"
