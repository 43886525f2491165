# As on upstream's main: a job for each kind of row, and evals in jobs of their own.
on:
  workflow_call:
    inputs:
      duration-override: {type: string, default: ""}
jobs:
  get-jobs: {runs-on: ubuntu-latest}
  single-node:
    uses: ./.github/workflows/benchmark-tmpl.yml
    with: &single
      <<: &common
        exp-name: ${{ matrix.config.exp-name }}
        image: ${{ matrix.config.image }}
        model: ${{ matrix.config.model }}
        precision: ${{ matrix.config.precision }}
        framework: ${{ matrix.config.framework }}
        osl: ${{ matrix.config.osl }}
        run-eval: false
      spec-decoding: ${{ matrix.config.spec-decoding }}
      tp: ${{ matrix.config.tp }}
      pp: ${{ matrix.config.pp }}
      conc: ${{ matrix.config.conc }}
  evals:
    uses: ./.github/workflows/benchmark-tmpl.yml
    with: {<<: *single, run-eval: true, eval-only: true}
  agentic:
    uses: ./.github/workflows/benchmark-tmpl.yml
    with:
      <<: *single
      osl: "0"
      scenario-type: agentic-coding
      duration: ${{ inputs.duration-override != '' && inputs.duration-override || matrix.config['duration'] }}
  multi-node:
    uses: ./.github/workflows/benchmark-multinode-tmpl.yml
    with:
      <<: *common
      conc-list: ${{ toJson(matrix.config.conc) }}
      prefill-tp: ${{ matrix.config.prefill.tp }}
      prefill-additional-settings: ${{ toJson(matrix.config.prefill.additional-settings) }}
