# shellcheck shell=bash
# Read before a single-node launcher, whose PATH holds only a few text tools. Every other program does nothing, and the
# one that would start the container says what it was to run.
exec 8>&1 >&2
unset BASH_ENV
enable -n kill
command_not_found_handle() { :; }

salloc() { echo "salloc: Granted job allocation 1"; }
squeue() { echo 1; }
tee() { cat; }
docker() { srun "$@"; }
srun() {
  local word previous='' workdir=''
  [[ ${*: -1} == *.sh ]] || return 0
  for word; do
    [[ $word != --container-workdir=* && $word != --workdir=* ]] || workdir=${word#*=}
    [[ $previous != -w && $previous != --workdir ]] || workdir=$word
    previous=$word
  done
  printf '%s\n' "${*: -1}" "${workdir%/}" >&8
  exit 0
}
