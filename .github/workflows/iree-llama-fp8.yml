# Written by `invoke workflows`. Change the suites' `ci` blocks, not this file.
name: iree-llama-fp8
'on':
  workflow_dispatch: {}
  schedule:
  - cron: 0 */6 * * *
permissions: {}
concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.event.number || github.sha }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash

jobs:
  iree-llama-fp8:
    if: ${{ !cancelled() && (github.event_name != 'schedule' || !github.event.repository.fork) }}
    runs-on: linux-mi325-1gpu-ossci-nod-ai
    timeout-minutes: 240
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
    - name: Get the suites
      uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
      with:
        persist-credentials: false
    - name: Install rigrun
      run: |
        "${RIGRUN_PYTHON:-python3}" -m venv "$RUNNER_TEMP/rigrun"
        PATH=$RUNNER_TEMP/rigrun/bin:$PATH # in this step alone, so that jobs find the machine's own Python
        if [[ ! -d ci/rigrun ]]; then
          echo "::error::This repository does not hold rigrun. Write the workflow with --suites-from, or give it an 'install'."
          exit 1
        fi
        pip install --quiet --constraint requirements.lock .
    - name: Restore history
      env:
        RESULTS: ${{ vars.RIGRUN_RESULTS }}
        RIGRUN_PUBLISH_TOKEN: ${{ !(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && secrets.RIGRUN_READ_TOKEN || '' }}
      run: |
        if [[ -n $RESULTS ]]; then
          "$RUNNER_TEMP"/rigrun/bin/rigrun history --restore "$RESULTS"
        else
          echo "::notice::History is not restored: the variable RIGRUN_RESULTS is not set."
        fi
    - name: Run iree-llama-fp8
      env:
        RIGRUN_GIT_TOKENS: ${{ github.token }} ${{ !(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && secrets.RIGRUN_READ_TOKEN || '' }}
        SOURCE: amd-shark
        UPSTREAM: ${{ github.repository == 'nod-ai/amd-shark-ai' }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        BASE_REF: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
        ASKED_REF: ${{ !(github.repository == 'nod-ai/amd-shark-ai') && 'main' || '' }}
      run: |
        sources=()
        if [[ -n ${ASKED_REF-} ]]; then
          sources=(--source "$SOURCE=@$ASKED_REF")
        elif [[ $UPSTREAM != true ]]; then
          echo "::notice::$GITHUB_REPOSITORY is not the repository of $SOURCE, so the suite's own commit of it is tested."
        elif [[ -n $BASE_REF ]]; then
          sources=(--source "$SOURCE=@$HEAD_SHA+$BASE_REF")
          [[ -n $HEAD_SHA ]] || sources=(--source "$SOURCE=@$GITHUB_SHA") # a merge queue has made the merge
          IFS=/ read -ra followers <<<"${FOLLOW_BASE-}"
          for name in "${followers[@]}"; do sources+=(--source "$name=@${BASE_REF#refs/heads/}"); done
        else
          sources=(--source "$SOURCE=@$GITHUB_SHA")
        fi
        exec "$RUNNER_TEMP"/rigrun/bin/nox -s iree-llama-fp8 -- --cluster mi325 --no-rehearse --source iree=@main --out "$RUNNER_TEMP/run" "${sources[@]}"
    - name: Cancel leftovers
      if: always()
      run: |
        if [[ -e $RUNNER_TEMP/run/journal.jsonl ]]; then
          trap 'find "$RUNNER_TEMP/run" -type l -delete' EXIT # the upload would follow links
          "$RUNNER_TEMP"/rigrun/bin/rigrun cancel --run "$RUNNER_TEMP/run"
        fi
    - name: Escape file names
      if: always()
      run: |
        "$RUNNER_TEMP"/rigrun/bin/python -Im rigrun.workflows.artifacts escape "$RUNNER_TEMP/run"
    - name: Upload the run
      id: upload
      if: always()
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: iree-llama-fp8-${{ job.check_run_id }}
        path: ${{ runner.temp }}/run

  report:
    needs: [iree-llama-fp8]
    if: ${{ always() && (github.event_name != 'schedule' || !github.event.repository.fork) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
    - name: Get the suites
      uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
      with:
        ref: ${{ github.event.pull_request.base.sha || github.sha }}
        persist-credentials: false
    - name: Install rigrun
      run: |
        "${RIGRUN_PYTHON:-python3}" -m venv "$RUNNER_TEMP/rigrun"
        PATH=$RUNNER_TEMP/rigrun/bin:$PATH # in this step alone, so that jobs find the machine's own Python
        if [[ ! -d ci/rigrun ]]; then
          echo "::error::This repository does not hold rigrun. Write the workflow with --suites-from, or give it an 'install'."
          exit 1
        fi
        pip install --quiet --constraint requirements.lock .
    - name: Download iree-llama-fp8
      if: needs.iree-llama-fp8.outputs.artifact
      continue-on-error: true
      uses: actions/download-artifact@70fc10c6e5e1ce46ad2ea6f2b72d43f7d47b13c3 # v8.0.0
      with:
        artifact-ids: ${{ needs.iree-llama-fp8.outputs.artifact }}
        path: ${{ runner.temp }}/runs/iree-llama-fp8
        merge-multiple: true
    - name: Restore file names
      if: always()
      run: |
        "$RUNNER_TEMP"/rigrun/bin/python -Im rigrun.workflows.artifacts restore "$RUNNER_TEMP/runs"
    - name: Merge the runs
      run: |
        "$RUNNER_TEMP"/rigrun/bin/rigrun report --expect iree-llama-fp8 --junit "$RUNNER_TEMP/runs" --out "$RUNNER_TEMP/report"
    - name: Upload the report
      id: upload
      if: always()
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: report-${{ job.check_run_id }}
        path: ${{ runner.temp }}/report
    - name: Publish
      if: always()
      env:
        RESULTS: ${{ vars.RIGRUN_RESULTS }}
        UNTRUSTED: ${{ (github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) || github.secret_source == 'Dependabot' }}
        RIGRUN_PUBLISH_TOKEN: ${{ !(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && secrets.RIGRUN_PUBLISH_TOKEN || '' }}
      run: |
        if [[ -z $RESULTS ]]; then
          echo "::notice::Nothing is published: the variable RIGRUN_RESULTS is not set."
        elif [[ $UNTRUSTED == true ]]; then
          echo "::notice::Nothing is published: the change is a fork's or Dependabot's."
        else
          runs=(--run "$RUNNER_TEMP/report")
          [[ ! -d $RUNNER_TEMP/runs ]] || runs+=(--run "$RUNNER_TEMP/runs")
          "$RUNNER_TEMP"/rigrun/bin/rigrun publish "${runs[@]}" --to "$RESULTS"
        fi
    - name: Fail if a job did
      if: ${{ !(needs.iree-llama-fp8.result == 'success') }}
      run: |
        echo "::error::The runs passed, but a job that made one did not."
        exit 1
