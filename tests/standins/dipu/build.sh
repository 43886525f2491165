#!/bin/bash
set -e
record build "$@"
has_fault "nothing-$1" && exit 0
[[ $1 != build_dipu ]] || cp third_party/DIOPI/version "$JOB_DIR/diopi"
cp version "$JOB_DIR/dipu"
has_fault new-function && echo diopiNew >>SupportedDiopiFunctions.txt

mkdir build
cd build
echo "[{\"directory\": \"$PWD\"}]" >compile_commands.json
touch ../torch_dipu/{libtorch_dipu.so,libtorch_dipu_python.so,_C.cpython-38-x86_64-linux-gnu.so}
if [[ $USE_COVERAGE == ON ]] && ! has_fault no-coverage; then
  gcc --coverage -fPIC -c "${PWD%/*}/torch_dipu/csrc_dipu/ops.cpp"
  gcc --coverage -shared ops.o -o ../torch_dipu/libtorch_dipu.so
fi
