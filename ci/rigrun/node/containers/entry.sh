# shellcheck shell=bash
# The container's first process. Runs the command $1 with the variables that follow, and stops it if the input closes.
# An image needs only bash, so this is not Python. Takes: owned, the folders to hand back.
set -m
(export "${@:2}" && exec "$BASH" -eo pipefail -c "$1" bash) </dev/null &
job=$!
{ read -r; kill -TERM -- "-$job"; sleep 2; kill -KILL -- "-$job"; } &>/dev/null &
set +m
trap : TERM
exec 2>/dev/null
while wait "$job"; code=$?; kill -0 "$job"; do :; done
kill -KILL -- "-$!"
# Under Docker, what the job wrote belongs to root, and its user could never remove it.
((${#owned[@]} == 0)) || chown -hR --reference="${owned[0]}" "${owned[@]}"
exit "$code"
