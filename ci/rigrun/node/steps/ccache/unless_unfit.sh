# shellcheck shell=bash
# Runs the compiler for ccache, unless compile.sh is going to run it again.
[[ ! -e $RIGRUN_UNFIT ]] && exec "$@"
