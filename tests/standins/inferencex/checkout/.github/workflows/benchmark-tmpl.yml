on:
  workflow_call:
    inputs:
      eval-only: {type: boolean, default: false}
      scenario-type: {type: string, default: fixed-seq-len}
      duration: {type: string, default: "3600"}
env:
  RANDOM_RANGE_RATIO: 0.8
  HF_TOKEN: ${{ secrets.READ_ONLY_HF_TOKEN }}
  MODAL_TOKEN_ID: ${{ secrets.MODAL_TOKEN_ID }}
  REPO_PAT: ${{ secrets.REPO_PAT }}
  HF_HUB_CACHE: /mnt/hf_hub_cache/
  EXP_NAME: ${{ inputs.exp-name }}
  MODEL: ${{ inputs.model }}
  IMAGE: ${{ inputs.image }}
  PRECISION: ${{ inputs.precision }}
  FRAMEWORK: ${{ inputs.framework }}
  SPEC_DECODING: ${{ inputs.spec-decoding }}
  OSL: ${{ inputs.osl }}
  TP: ${{ inputs.tp }}
  PP_SIZE: ${{ inputs.pp }}
  CONC: ${{ inputs.conc }}
  RUN_EVAL: ${{ inputs.run-eval }}
  EVAL_ONLY: ${{ inputs.eval-only }}
  DURATION: ${{ inputs.duration }}
  SCENARIO_SUBDIR: ${{ inputs.scenario-type == 'agentic-coding' && 'agentic/' || 'fixed_seq_len/' }}
  AIPERF_FAILED_REQUEST_THRESHOLD: "0.10"
jobs:
  benchmark:
    timeout-minutes: 50
    steps:
      - run: exit 1 # upstream's first step removes every container
      - env:
          RUNNER_NAME: ${{ runner.name }}
          RESULT_FILENAME_BASE: ${{ env.EXP_NAME }}_tp${{ env.TP }}-pp${{ env.PP_SIZE }}_conc${{ env.CONC }}_${{ runner.name }}
        run: bash ./runners/launch_${RUNNER_NAME%%_*}.sh
