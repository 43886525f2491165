# shellcheck shell=bash
# Runs a program to which this machine is called localhost; all others see the real name. Takes: program.
if ((EUID == 0)); then
  enter=(unshare --uts) leave=()
else
  enter=(unshare --user --map-current-user --keep-caps --uts) leave=(setpriv --inh-caps=-all --ambient-caps=-all)
fi
# shellcheck disable=SC2016
exec "${enter[@]}" sh -c 'hostname localhost && exec "$@"' sh "${leave[@]}" "$program" "$@"
