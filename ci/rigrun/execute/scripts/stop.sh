# shellcheck shell=bash
# Ends the attempts whose tags fit `tags`. Their scripts are asked first, so that they clean up and say what happened.
stop_processes() {
  if find_tagged "${tags}0"; then
    kill -TERM "${found[@]}" 2>/dev/null
    outlast "${tags}0" 525
  fi
  # These have lost their script.
  if find_tagged "${tags}1"; then
    kill -TERM "${found[@]}" 2>/dev/null
    outlast "${tags}1" 25
  fi
}

[[ -z $stop_file ]] || : 2>/dev/null >"$stop_file"
stop_processes
