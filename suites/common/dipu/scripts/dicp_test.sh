#!/bin/bash
# shellcheck disable=SC1091
# Installs DICP for this job alone, then tests its operators and Llama.
set -e
source "$SUITE_DIR/lib.sh"
[[ -z ${DICP_USER_BASE-} ]] || cp -aT "$DICP_USER_BASE/" user-base
rm -rf user-base/lib/*/site-packages/dicp*
export TORCHINDUCTOR_CACHE_DIR=$PWD/inductor
enter_dicp "$PWD/user-base"
export PYTHONPATH=$PWD/dipu:${PYTHONPATH-}

# DICP compiles a library into this folder unless one is there already, whichever commit made it.
grep -rlIZ /tmp/dicp_ascend dicp | while read -r -d '' file; do repoint /tmp/dicp_ascend "$PWD/compiled" "$file"; done

cd dicp
python setup.py install --user
export TEST_DIR=$PWD/test
source scripts/ci/ascend/test_env.sh "${LLAMA_MODELS-}"

status=0
PYTEST_ADDOPTS="--junitxml=${JOB_DIR@Q}/ops.xml" bash test/ascend_scripts/ops/run_test_ops.sh false || status=$?
pytest test/model/test_llama.py --backend ascendgraph --dynamic false --junitxml="$JOB_DIR/llama.xml" || status=$?
exit "$status"
