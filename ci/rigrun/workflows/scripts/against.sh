# shellcheck shell=bash
if [[ -n $HEAD_SHA && $UPSTREAM == true && -z ${ASKED_REF-} ]]; then sources+=(--against "$SOURCE=$BASE_REF"); fi
