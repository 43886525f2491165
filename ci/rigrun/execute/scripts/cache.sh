# shellcheck shell=bash
# A cache entry is built at its final path by one job at a time, and counts only once it has its marker.

claim_entry() {
  mkdir -p "$entry/claims" || return
  [[ -e $entry/complete ]] || hold "build-${entry##*/}" || return
  until [[ -e $entry/complete ]] || take_turn; do
    ! is_cancelled || return
    sleep 1
  done
  [[ -e $entry/complete ]] || return 0
  touch -c "$entry/complete" 2>/dev/null
  cp -a "$entry/files/." "$attempt/files" || return
  echo "rigrun: reused $entry"
  finish cached
}

# flock may not reach across nodes, so they take numbered turns: only one can make the next link.
take_turn() {
  local turn=0 claim owner
  # The lock covers only those who see the same one, and Slurm may give each job a /tmp of its own.
  owner=$HOSTNAME:$(stat -c %d:%i "$locks/build-${entry##*/}")
  while [[ -L $entry/claims/$((turn + 1)) ]]; do ((++turn)); done
  claim=$entry/claims/$turn
  if ((turn)) && [[ $(readlink "$claim") != "$owner" && ! -e $claim.over ]]; then
    (($(date +%s) - $(stat -c %Y "$claim") > 180)) || return
  fi
  my_claim=$entry/claims/$((turn + 1))
  ln -sT "$owner" "$my_claim" || { [[ -L $my_claim ]] && return 1; finish setup; }
  # Shows other nodes that the build lives, for as long as any of its processes holds this pipe.
  exec 5> >(while read -r -t 30; (($? > 128)); do touch -h "$my_claim"; done)
}

seal_entry() {
  if has_passed; then
    { remove "$entry/files" && cp -a "$attempt/files" "$entry/files" && : >"$entry/complete"; } || ending=disk-full
  fi
  : >"$my_claim.over"
}
