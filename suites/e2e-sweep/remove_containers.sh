#!/bin/bash
# Upstream's containers belong to Docker's daemon, so they outlive scancel. Their names end in the Slurm job's id.
# Slurm runs this on each node after each of that job's tasks, however the task ended, and even if rigrun is gone.
trap '' TERM INT HUP
type -P docker >/dev/null || exit 0
docker=(docker)
listing=(ps --all --quiet --filter "name=^container_.*_${SLURM_JOB_ID:?}\$")
ours=$(docker "${listing[@]}" 2>/dev/null) || { docker=(sudo -n docker) && ours=$("${docker[@]}" "${listing[@]}"); }
# shellcheck disable=SC2086
[[ -z $ours ]] || { "${docker[@]}" kill $ours; "${docker[@]}" rm --force $ours; } &>/dev/null
