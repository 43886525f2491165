#!/bin/bash -p
# Stands before sbatch, salloc and ssh on a job's PATH, and notes who calls them. notes.py reads the notes.
# -p keeps the job's SHELLOPTS, BASH_ENV and functions out of this script, and still hands them on.
if [[ ${0##*/} == ssh ]]; then
  [[ ! $RIGRUN_SLURM_NOTES ]] || printf 'ssh\t%(%s)T\t\t\t%s\t\tyes\n' -1 "$SLURM_CONF" 2>/dev/null >>"$RIGRUN_SLURM_NOTES"
elif [[ $RIGRUN_SLURM_NOTES && $1 != @(-V|--version|-h|--help|--usage|--test-only) ]]; then
  stat=$(</proc/$$/stat) conf=$SLURM_CONF options=" $*" named=${SLURM_CLUSTERS:-$SBATCH_CLUSTERS} bare=
  for word; do
    [[ ! -f $word ]] || options=" $(head -c 65536 -- "$word" | grep -a '^#SBATCH' | tr '\n\t\0' ' ')$options"
  done 2>/dev/null
  host=$(</proc/sys/kernel/hostname) # in a job, $HOSTNAME is Slurm's name for the node
  read -r _ _ _ session _ <<<"${stat##*)}"
  [[ ! $options =~ \ (--clusters?[=\ ]|-M\ ?)([[:alnum:]_.,-]+) ]] || named=${BASH_REMATCH[2]}
  [[ "$options --export=${SBATCH_EXPORT:-ALL}" =~ --export[=\ -]([^Aa]|[Aa][^Ll]) ]] && bare=yes
  [[ $conf == /* || ! $conf ]] || conf=$PWD/$conf
  {
    [[ -d ${RIGRUN_SLURM_NOTES%/*} ]] || mkdir "${RIGRUN_SLURM_NOTES%/*/*}" "${RIGRUN_SLURM_NOTES%/*}"
    printf 'called\t%(%s)T\t%s\t%s\t%s\t%s\t%s\n' -1 "$host" "$session" "$conf" "$named" "$bare" >>"$RIGRUN_SLURM_NOTES"
  } 2>/dev/null
fi
# Slurm ends the new job. With the tag, a stop would kill its processes before they could clean up.
[[ ${0##*/} != sbatch ]] || unset RIGRUN_ATTEMPT

# Only what follows on PATH, as what comes before may be another wrapper that has called this one.
mapfile -t found < <(type -aP "${0##*/}")
program=${found[0]}
for at in "${!found[@]}"; do
  [[ ! ${found[at]} -ef $0 ]] || program=${found[at + 1]}
done
[[ $program ]] || { echo "${0##*/}: command not found" >&2; exit 127; }
exec "$program" "$@"
