#!/bin/bash
case $1 in
clone) git init --quiet mmcv && git -C mmcv -c user.name=test -c user.email=test@localhost commit -qm mmcv --allow-empty ;;
export_pythonpath_*) export PYTHONPATH=$2/mmcv:$PYTHONPATH MODELS_FOUND="$1 $2" ;;
*)
  record mmcv "$@"
  has_fault nothing-mmcv || { mkdir -p mmcv/mmcv && touch mmcv/mmcv/_ext.cpython-38-x86_64-linux-gnu.so; }
  ;;
esac
