# shellcheck shell=bash
# Builds a venv in a cache entry. Takes: entry, python, own_python, uv, uv_version, builder, vendor, setup.
build() { "$python" -I -c "$builder" "$1" "$entry" "${@:2}"; }

[[ -x $uv ]] || uv=$(type -P uv) || true
[[ -x $own_python ]] || own_python=
build install "$own_python" "$uv" "$uv_version" "${vendor[@]}"
if [[ $setup ]]; then
  VIRTUAL_ENV=$entry/venv PATH=$entry/venv/bin:$PATH "$BASH" -eo pipefail -c "$setup" bash
fi
build seal "${vendor[@]}"
