# shellcheck shell=bash disable=SC2154
# The container's first process. Runs the command $1 with the variables that follow, and stops it if the input closes.
# An image needs only bash, so this is not Python. Takes: owned, the folders to hand back; foreign,
# the variables to drop; is_under_daemon; needs_chown; is_attached, if the input is the command's own.
if ((needs_chown)) && ! type chown stat &>/dev/null; then
  echo "rigrun: the image lacks chown or stat, so root would keep the files that the job writes" >&2
  exit 125
fi
start() { unset -v "${foreign[@]}" && export "${@:2}" && exec "$BASH" -eo pipefail -c "$1" bash; }
if ((is_attached)); then
  trap : INT
  (start "$@")
  code=$?
  exec 2>/dev/null
else
  set -m
  (start "$@") </dev/null &
  job=$!
  stop() { kill -TERM -- "-$job"; sleep 2; kill -KILL -- "-$job"; }
  { read -r; stop; } &>/dev/null &
  watcher=$!
  set +m
  # Docker's processes are its daemon's, so the supervisor's TERM reaches only this one.
  if ((is_under_daemon)); then trap 'stop &>/dev/null &' TERM; else trap : TERM; fi
  exec 2>/dev/null
  while wait "$job"; code=$?; kill -0 "$job"; do :; done
  kill -KILL -- "-$watcher"
fi
((${#owned[@]})) || exit "$code"

# What the job wrote may belong to root or another user, so its own could never remove it. Mounted data keeps its owner.
hand_back() {
  local path mount options plain=()
  for path; do
    options=-hR
    for mount in "${mounts[@]}"; do
      [[ $mount == "$path" ]] && continue 2
      [[ $mount == "$path"/* ]] && options=-h
    done
    if [[ $options == -hR ]]; then
      plain+=("$path")
    else
      chown -h "$owner" "$path"
      hand_back "$path"/*
    fi
  done
  while ((${#plain[@]})); do # in parts, as a command line has a limit
    chown -hR "$owner" "${plain[@]::200}"
    plain=("${plain[@]:200}")
  done
}
(($$ == 1)) && kill -KILL -1 # nothing may write or mount meanwhile
owner=$(stat -c %u:%g "${owned[0]}") || exit "$code" # as it is numbered in here. BusyBox has no `chown --reference`.
mounts=()
while read -r _ _ _ _ point _; do
  printf -v point %b "${point//\\/\\0}"
  mounts+=("$point")
done </proc/self/mountinfo || exit "$code"
shopt -s dotglob nullglob
for folder in "${owned[@]}"; do
  cd -P "$folder" || continue
  layers=0 # ours is one, and a second would hide it
  for mount in "${mounts[@]}"; do [[ $mount == "$PWD" ]] && ((++layers)); done
  ((layers > 1)) || hand_back "$PWD"/*
done
exit "$code"
