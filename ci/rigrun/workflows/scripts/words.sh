# shellcheck shell=bash
# xargs splits at blanks and respects quotes, but expands nothing.
xargs --no-run-if-empty printf '%s\0' <<<"$TYPED" >"$RUNNER_TEMP/words"
words=()
while IFS= read -rd '' word; do words+=("$word"); done <"$RUNNER_TEMP/words"
