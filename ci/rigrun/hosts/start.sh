# shellcheck shell=bash
# Starts the node program on a cluster, and first stores it there if need be.
# Takes: stated (the cluster's `python`), own (the runner's, if this is its machine), root, name and installer.
echo rigrun-connected
is_usable() { "$1" -IS -c 'import sys, ctypes; sys.exit(sys.version_info < (3, 8))' &>/dev/null; }

[[ $stated != \~/* ]] || stated=$HOME${stated:1}
[[ $root != \~ && $root != \~/* ]] || root=$HOME${root:1}
[[ $root == /* ]] || root=$PWD/$root
for python in "$stated" "$own" python3 python3.{20..8} /usr/{,local/}bin/python3{,.{20..8}} /opt/conda/bin/python3 \
  "$HOME"/{miniforge3,miniconda3,anaconda3}/bin/python3 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3*/bin/python3 \
  "${UV_PYTHON_INSTALL_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/uv/python}"/cpython-3*/bin/python3 ''; do
  command -v "$python" >/dev/null && is_usable "$python" </dev/null && break
done
[[ $python ]] || { echo rigrun-no-python; exit 1; }

program=$root/node-$EUID/$name
if [[ ! -O $program || ! -O ${program%/*} ]]; then
  echo rigrun-send-program
  program=$("$python" -IS -X utf8 -c "$installer" "$program") || exit
fi
exec "$python" -IS -X utf8 "$program" serve
