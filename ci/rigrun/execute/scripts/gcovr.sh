# shellcheck shell=bash
# Turns the counters in the job's tree into Cobertura, with the gcov of the compiler that is here.
[[ $(find . -name '*.gcno' -print -quit) ]] || exit 0
coverage_tree=$PWD
eval "$coverage_setup"
cd "$coverage_tree" || exit
type -P gcovr >/dev/null || { echo "rigrun: gcovr is not on PATH. Put it in the venv, or in the 'setup' of 'coverage'."; exit 1; }
while read -r root; do gcovr_options+=(--filter "${root//[^[:alnum:]\/]/.}/"); done <"$JOB_DIR/coverage/roots"
gcovr -j 4 --root / --xml --output "$JOB_DIR/coverage/gcovr.xml" "${gcovr_options[@]}" .
