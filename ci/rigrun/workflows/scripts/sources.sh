# shellcheck shell=bash
sources=()
if [[ -n ${ASKED_REF-} ]]; then
  sources=(--source "$SOURCE=@$ASKED_REF")
elif [[ $UPSTREAM != true ]]; then
  echo "::notice::$GITHUB_REPOSITORY is not the repository of $SOURCE, so the suite's own commit of it is tested."
elif [[ -n $BASE_REF ]]; then
  sources=(--source "$SOURCE=@$HEAD_SHA+$BASE_REF")
  [[ -n $HEAD_SHA ]] || sources=(--source "$SOURCE=@$GITHUB_SHA") # a merge queue has made the merge
  IFS=/ read -ra followers <<<"${FOLLOW_BASE-}"
  for name in "${followers[@]}"; do sources+=(--source "$name=@${BASE_REF#refs/heads/}"); done
else
  sources=(--source "$SOURCE=@$GITHUB_SHA")
fi
