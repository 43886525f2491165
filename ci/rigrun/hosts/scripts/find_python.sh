# shellcheck shell=bash
# Describes the first interpreter that fits. Takes: stated (the cluster's `python`), candidates, version, vendor, describe, setup.
eval "$setup" >&2
[[ $stated != \~/* ]] || stated=$HOME${stated:1}
[[ -z $stated ]] || type -P "$stated" >/dev/null || { echo "its 'python', $stated, is not a program" >&2; exit 1; }
shopt -s nullglob
for python in ${stated:+"$stated"} "${candidates[@]}" "python${version:-3}" python3 \
  "${UV_PYTHON_INSTALL_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/uv/python}"/cpython-"$version"*/bin/python3 \
  "${PYENV_ROOT:-$HOME/.pyenv}"/versions/"$version"*/bin/python3; do
  "$python" -I -c "$describe" "$version" "${vendor[@]}" 2>/dev/null && break
done
true
