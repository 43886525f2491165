# What dipu-camb, dipu-ascend and dipu-cuda share. Each adds its devices, its own jobs and the variables
# VENDOR, MODELS_FOR and MODELS_BUILD, which hold upstream's three names for its hardware.
files: scripts

sources:
  dipu:
    url: https://github.com/DeepLink-org/deeplink.framework
    commit: 9dd38082da7d4bfd7948bf9c9b55d57ad27a0ce5
    submodules: true
    # The site's copy of the model repositories, where this machine has one, only saves cloning them.
    prepare: |
      cd dipu
      mkdir -p mmlab_pack
      if [[ -d ${MMLAB_PACK-} ]]; then
        [[ -z ${MMLAB_PACK_UPDATE-} ]] || bash "$MMLAB_PACK_UPDATE"
        cp -aT "$MMLAB_PACK/" mmlab_pack
      fi
      cd mmlab_pack
      bash ../scripts/ci/ci_one_iter.sh clone
      find . -maxdepth 2 -name .git -printf '%h ' -execdir git rev-parse HEAD \; | sort >commits.txt
  diopi:
    url: https://github.com/DeepLink-org/DIOPI
    branch: main

coverage:
  source: dipu
  include: [dipu/torch_dipu/csrc_dipu, dipu/torch_dipu/*.py]
  min_total_env: REQUIRE_TOTAL_COVERAGE
  min_changed_env: REQUIRE_COVERAGE
  setup: source "$SUITE_DIR/lib.sh" && enter_dipu  # for the gcov that belongs to the compiler
  upload: [main, dev*, v*]

ci:
  workflow:
    name: dipu
    push: {branches: [main, dev_v0.25], tags: v*}
    pull_request: {paths_ignore: dicp/**}
    concurrency: {group: "dipu-${{ github.event.number || github.ref }}", cancel: true}
    deploy: {runner: tps-sco-ci, cluster: sco-runner}
  source: dipu
  follow_base: diopi
  variables: REQUIRE_COVERAGE

jobs:
  build:
    source: dipu
    env: {USE_COVERAGE: ON}
    run: bash "$SUITE_DIR/build.sh"
    cache: true
    ccache: true
    timeout: 40m
  test:
    from: build
    env: {USE_COVERAGE: ON}
    coverage: true
    <<: &tests
      run: bash "$SUITE_DIR/test.sh"
      reader: {name: unittest, end: every test program has run}
      timeout: 40m

  one-iter-build:
    from: build
    uses: dipu
    run: bash "$SUITE_DIR/one_iter_build.sh"
    cache: true
    ccache: true
    devices: 1
    timeout: 40m
  one-iter:
    from: one-iter-build
    matrix: {MODELS: [traditional, llm]}
    run: bash "$SUITE_DIR/one_iter.sh"
    cleanup: |
      cd dipu/mmlab_pack
      find . -maxdepth 1 -name 'child_*_log.txt' -exec cp -t "$JOB_DIR" {} +
      rm -rf one_iter_data
    reader: readers/one_iter.py
    timeout: 6h

  build-torch:
    source: dipu
    run: bash "$SUITE_DIR/build.sh"
    cache: true
    ccache: true
    timeout: 40m
  test-torch: {<<: *tests, from: build-torch}

  # DIOPI goes into the source under test, rather than into a second one, so that --source dipu=... counts here too.
  build-latest:
    source: dipu
    uses: diopi
    run: |
      rm -rf dipu/third_party/DIOPI
      cp -a "$SOURCE_DIOPI" dipu/third_party/DIOPI
      bash "$SUITE_DIR/build.sh"
    cache: true
    ccache: true
    timeout: 40m
  test-latest: {<<: *tests, from: build-latest}
