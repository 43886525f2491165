description: A stand-in C++ operator library on the CPU, built, tested, trained for one iteration and gated on coverage
sources:
  standin: {path: standin} # no part of DIPU runs without a device
python: {requirements: requirements.txt}
env: {OMP_NUM_THREADS: 1}
coverage:
  min_total_env: REQUIRE_TOTAL_COVERAGE
  min_changed_env: REQUIRE_COVERAGE
  source: standin
  include: [src, standin_ops]
  min_total: 100
  min_changed: 100

jobs:
  standin-build:
    source: standin
    venv: none
    tools: [g++, gcov]
    run: g++ -std=c++17 -O0 --coverage -fPIC -c src/ops.cpp -o src/ops.o && g++ --coverage -shared src/ops.o -o standin_ops/ops.so
    cache: true
    ccache: true
    timeout: 5m
  standin-tests:
    from: standin-build
    run: coverage run --source standin_ops -m pytest --junitxml "$JOB_DIR/tests.xml"
    junit: tests.xml
    coverage: true
    timeout: 5m
  standin-one-iter:
    from: standin-build
    run: python one_iter.py "$JOB_DIR/metrics.json"
    reader: json
    metrics: {loss: {}, baseline_error: {max: 1e-5}}
    coverage: true
    timeout: 5m
