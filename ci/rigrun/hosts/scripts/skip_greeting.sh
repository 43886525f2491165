# shellcheck shell=bash
# Becomes the ssh command given, less what a login script prints: rsync would take that for its protocol.
exec "$@" > >(while IFS= read -r line; do [[ $line != *rigrun-answer ]] || exec cat; done)
