on:
  workflow_call:
    inputs:
      scenario-type: {type: string, default: fixed-seq-len}
env:
  MODEL: ${{ inputs.model }}
  IMAGE: ${{ inputs.image }}
  OSL: ${{ inputs.osl }}
  CONC_LIST: ${{ join(fromJson(inputs.conc-list), ' ') }}
jobs:
  benchmark:
    timeout-minutes: ${{ inputs.scenario-type == 'agentic-coding' && 78 || 48 }}
    steps:
      - env:
          RESULT_FILENAME_BASE: ${{ inputs.exp-name }}_conc${{ join(fromJson(inputs.conc-list), 'x') }}_${{ runner.name }}
        run: bash ./runners/launch_${RUNNER_NAME%%_*}.sh
