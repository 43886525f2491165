#!/bin/bash
# Two programs, of which the second is not verbose. The first that fails ends the script.
set -ex
record tests "$@"
ls -A >"$JOB_DIR/found"
touch left-by-tests
python=(python)
[[ $USE_COVERAGE != ON || $0 == *ascend* ]] || python=(coverage run --source="$TORCH_DIPU_DIR" -p)
"${python[@]}" tests/cases.py -v -f First
python tests/cases.py Second
