# shellcheck shell=bash
# Describes the first interpreter that fits. Takes: candidates, version, vendor, describe, setup.
eval "$setup" >&2
shopt -s nullglob
for python in "${candidates[@]}" "python${version:-3}" python3 \
  "${UV_PYTHON_INSTALL_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/uv/python}"/cpython-"$version"*/bin/python3 \
  "${PYENV_ROOT:-$HOME/.pyenv}"/versions/"$version"*/bin/python3; do
  "$python" -I -c "$describe" "$version" "${vendor[@]}" 2>/dev/null && break
done
true
