# shellcheck shell=bash
# Puts the tools and Python bindings that the job `iree` built before any others.
export PATH=${TREE_IREE:?}/build/tools:$PATH
export PYTHONPATH=$TREE_IREE/build/compiler/bindings/python:$TREE_IREE/build/runtime/bindings/python
