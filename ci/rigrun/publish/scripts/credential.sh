# shellcheck shell=bash
# A git credential helper. It answers from the environment, and stores nothing.
[[ $1 != get ]] || printf 'username=x-access-token\npassword=%s\n' "$RIGRUN_PUBLISH_TOKEN"
