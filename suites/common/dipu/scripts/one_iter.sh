#!/bin/bash
# shellcheck disable=SC1091
# Runs one iteration of each model in the list $MODELS, and compares it with its baseline.
set -e
source "$SUITE_DIR/lib.sh"
enter_dipu
find_models
export PYTHONPATH=$PWD:${PYTHONPATH-}

cd mmlab_pack
rm -rf one_iter_data child_*_log.txt
[[ -z ${HUGGINGFACE_DATA-} ]] || rsync -a "$HUGGINGFACE_DATA/" huggingface

# The driver adds missing baselines to a folder that all runs share, with no lock. It gets links to those that exist.
[[ -z ${MODEL_BASELINES-} ]] || cp -RsT "$MODEL_BASELINES/" baselines
repoint /mnt/cache/share/parrotsci/github/model_baseline_data "$PWD/baselines" ../scripts/ci/ci_run_one_iter.py

slurm=("" "" "")
[[ $VENDOR == ascend ]] || slurm=("one-iter-$MODELS" "${RIGRUN_GRES?}:1" "${RIGRUN_PARTITION?}")
python ../scripts/ci/ci_run_one_iter.py "$MODELS_FOR" "${slurm[@]}" "$MODELS"
