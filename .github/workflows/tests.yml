name: tests
on:
  workflow_dispatch:
  push:
    branches: [main]
  pull_request:
permissions: {}
concurrency:
  group: tests-${{ github.event.number || github.sha }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: .ci/run
        env:
          RIGRUN_TESTS_NEED_EVERYTHING: "" # the sample data in ../shared is not part of this repository
