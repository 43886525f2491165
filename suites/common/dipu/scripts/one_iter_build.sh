#!/bin/bash
# shellcheck disable=SC1091
# Builds mmcv against DIPU, and links the data sets.
set -e
source "$SUITE_DIR/lib.sh"
cp -aT "$SOURCE_DIPU/dipu/mmlab_pack" dipu/mmlab_pack
enter_dipu
[[ $VENDOR != ascend ]] || find_models
export PYTHONPATH=$PWD:$PWD/mmlab_pack/mmcv:$PWD/mmlab_pack/mmengine:${PYTHONPATH-}

cd mmlab_pack
cp commits.txt "$JOB_DIR/model-commits.txt"
rm -f mmcv/mmcv/_ext*.so # one from the site's copy must not pass for this build's
bash ../scripts/ci/ci_one_iter.sh "$MODELS_BUILD"
must_have_made 'mmcv/mmcv/_ext*.so'
