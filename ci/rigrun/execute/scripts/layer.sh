# shellcheck shell=bash
# What the job installs lands in its own layer, and the cached venv under that stays as it is.
make_layer() { layer=$work/layer && remove "$layer" && cp -a "$venv/template" "$layer"; }
