# Written by `invoke workflows`. Change the suites' `ci` blocks, not this file.
name: dipu
'on':
  workflow_dispatch: {}
  push:
    branches: [main, dev_v0.25]
    tags: [v*]
  pull_request: {}
permissions: {}
concurrency:
  group: dipu-${{ github.event.number || github.ref }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash

jobs:
  changed-paths:
    if: ${{ github.event_name == 'pull_request' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      skip: ${{ steps.compare.outputs.skip }}
    steps:
    - name: Get the merge
      uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
      with:
        fetch-depth: 2
        sparse-checkout: .github
        persist-credentials: false
    - name: Compare it with its base
      id: compare
      run: |
        rules=(+. '-^dicp/.*$')
        # The last rule that fits a file says whether it counts. If this job fails, the suites run.
        git diff-tree -r -z --name-only HEAD^1 HEAD >"$RUNNER_TEMP/changed"
        while IFS= read -rd '' file; do
          verdict=-
          for rule in "${rules[@]}"; do
            if [[ $file =~ ${rule:1} ]]; then verdict=${rule::1}; fi
          done
          [[ $verdict == - ]] || exit 0
        done <"$RUNNER_TEMP/changed"
        echo "::notice::Nothing is tested: the workflow's paths leave out every changed file."
        echo skip=true >>"$GITHUB_OUTPUT"

  approve:
    needs: [changed-paths]
    if: ${{ !cancelled() && (github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && needs.changed-paths.outputs.skip != 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      actions: read
    environment: hardware
    steps:
    - name: Check the approval
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        # GitHub makes a missing environment by itself, and that one waits for nobody.
        approved=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/approvals" \
          --jq 'any(.state == "approved" and any(.environments[]; .name == "hardware"))')
        if [[ $approved != true ]]; then
          echo "::error::Nobody approved this fork's code. Give the environment 'hardware' required reviewers, and run again."
          exit 1
        fi

  dipu-cuda-first:
    needs: [changed-paths, approve]
    if: ${{ !cancelled() && (!(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) || needs.approve.result == 'success') && needs.changed-paths.outputs.skip != 'true' }}
    runs-on: github-poc-ci
    timeout-minutes: 1440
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
    - name: Run dipu-cuda
      env:
        REQUIRE_COVERAGE: ${{ vars.REQUIRE_COVERAGE }}
        RIGRUN_GIT_TOKENS: ${{ github.token }} ${{ !(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && secrets.RIGRUN_READ_TOKEN || '' }}
        SOURCE: dipu
        UPSTREAM: ${{ github.repository == 'DeepLink-org/deeplink.framework' }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        BASE_REF: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
        FOLLOW_BASE: diopi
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
        exec "$RUNNER_TEMP"/rigrun/bin/nox -s dipu-cuda -- --cluster cuda --no-rehearse --only build --only tidy --out "$RUNNER_TEMP/run" "${sources[@]}"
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
        name: dipu-cuda-first-${{ job.check_run_id }}
        path: ${{ runner.temp }}/run

  dipu-ascend:
    needs: [changed-paths, approve, dipu-cuda-first]
    if: ${{ !cancelled() && (!(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) || needs.approve.result == 'success') && needs.dipu-cuda-first.result == 'success' && needs.changed-paths.outputs.skip != 'true' }}
    runs-on: tps-ascend-ci-910b
    timeout-minutes: 1440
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
    - name: Run dipu-ascend
      env:
        REQUIRE_COVERAGE: ${{ vars.REQUIRE_COVERAGE }}
        RIGRUN_GIT_TOKENS: ${{ github.token }} ${{ !(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && secrets.RIGRUN_READ_TOKEN || '' }}
        SOURCE: dipu
        UPSTREAM: ${{ github.repository == 'DeepLink-org/deeplink.framework' }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        BASE_REF: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
        FOLLOW_BASE: diopi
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
        exec "$RUNNER_TEMP"/rigrun/bin/nox -s dipu-ascend -- --cluster ascend-runner --no-rehearse --out "$RUNNER_TEMP/run" "${sources[@]}"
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
        name: dipu-ascend-${{ job.check_run_id }}
        path: ${{ runner.temp }}/run

  dipu-camb:
    needs: [changed-paths, approve, dipu-cuda-first]
    if: ${{ !cancelled() && (!(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) || needs.approve.result == 'success') && needs.dipu-cuda-first.result == 'success' && needs.changed-paths.outputs.skip != 'true' }}
    runs-on: github-poc-ci
    timeout-minutes: 1440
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
    - name: Run dipu-camb
      env:
        REQUIRE_COVERAGE: ${{ vars.REQUIRE_COVERAGE }}
        RIGRUN_GIT_TOKENS: ${{ github.token }} ${{ !(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && secrets.RIGRUN_READ_TOKEN || '' }}
        SOURCE: dipu
        UPSTREAM: ${{ github.repository == 'DeepLink-org/deeplink.framework' }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        BASE_REF: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
        FOLLOW_BASE: diopi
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
        exec "$RUNNER_TEMP"/rigrun/bin/nox -s dipu-camb -- --cluster camb --no-rehearse --out "$RUNNER_TEMP/run" "${sources[@]}"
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
        name: dipu-camb-${{ job.check_run_id }}
        path: ${{ runner.temp }}/run

  dipu-cuda:
    needs: [changed-paths, approve, dipu-cuda-first]
    if: ${{ !cancelled() && (!(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) || needs.approve.result == 'success') && needs.dipu-cuda-first.result == 'success' && needs.changed-paths.outputs.skip != 'true' }}
    runs-on: github-poc-ci
    timeout-minutes: 1440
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
    - name: Run dipu-cuda
      env:
        REQUIRE_COVERAGE: ${{ vars.REQUIRE_COVERAGE }}
        RIGRUN_GIT_TOKENS: ${{ github.token }} ${{ !(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && secrets.RIGRUN_READ_TOKEN || '' }}
        SOURCE: dipu
        UPSTREAM: ${{ github.repository == 'DeepLink-org/deeplink.framework' }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        BASE_REF: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
        FOLLOW_BASE: diopi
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
        exec "$RUNNER_TEMP"/rigrun/bin/nox -s dipu-cuda -- --cluster cuda --no-rehearse --out "$RUNNER_TEMP/run" "${sources[@]}"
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
        name: dipu-cuda-${{ job.check_run_id }}
        path: ${{ runner.temp }}/run

  report:
    needs: [changed-paths, dipu-ascend, dipu-camb, dipu-cuda]
    if: ${{ always() && needs.changed-paths.outputs.skip != 'true' }}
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
    - name: Download dipu-ascend
      if: needs.dipu-ascend.outputs.artifact
      continue-on-error: true
      uses: actions/download-artifact@70fc10c6e5e1ce46ad2ea6f2b72d43f7d47b13c3 # v8.0.0
      with:
        artifact-ids: ${{ needs.dipu-ascend.outputs.artifact }}
        path: ${{ runner.temp }}/runs/dipu-ascend
        merge-multiple: true
    - name: Download dipu-camb
      if: needs.dipu-camb.outputs.artifact
      continue-on-error: true
      uses: actions/download-artifact@70fc10c6e5e1ce46ad2ea6f2b72d43f7d47b13c3 # v8.0.0
      with:
        artifact-ids: ${{ needs.dipu-camb.outputs.artifact }}
        path: ${{ runner.temp }}/runs/dipu-camb
        merge-multiple: true
    - name: Download dipu-cuda
      if: needs.dipu-cuda.outputs.artifact
      continue-on-error: true
      uses: actions/download-artifact@70fc10c6e5e1ce46ad2ea6f2b72d43f7d47b13c3 # v8.0.0
      with:
        artifact-ids: ${{ needs.dipu-cuda.outputs.artifact }}
        path: ${{ runner.temp }}/runs/dipu-cuda
        merge-multiple: true
    - name: Restore file names
      if: always()
      run: |
        "$RUNNER_TEMP"/rigrun/bin/python -Im rigrun.workflows.artifacts restore "$RUNNER_TEMP/runs"
    - name: Merge the runs
      run: |
        "$RUNNER_TEMP"/rigrun/bin/rigrun report --expect dipu-ascend --expect dipu-camb --expect dipu-cuda --junit "$RUNNER_TEMP/runs" --out "$RUNNER_TEMP/report"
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
      if: ${{ !(needs.dipu-ascend.result == 'success' && needs.dipu-camb.result == 'success' && needs.dipu-cuda.result == 'success') }}
      run: |
        echo "::error::The runs passed, but a job that made one did not."
        exit 1

  deploy:
    needs: [changed-paths, report]
    if: ${{ !cancelled() && needs.report.result == 'success' && startsWith(github.ref, 'refs/tags/v') && github.repository == 'DeepLink-org/deeplink.framework' && needs.changed-paths.outputs.skip != 'true' }}
    runs-on: tps-sco-ci
    timeout-minutes: 90
    permissions:
      contents: read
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
    - name: Download report
      if: needs.report.outputs.artifact
      continue-on-error: true
      uses: actions/download-artifact@70fc10c6e5e1ce46ad2ea6f2b72d43f7d47b13c3 # v8.0.0
      with:
        artifact-ids: ${{ needs.report.outputs.artifact }}
        path: ${{ runner.temp }}/report
        merge-multiple: true
    - name: Deploy
      env:
        RIGRUN_GIT_TOKENS: ${{ github.token }} ${{ !(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) && secrets.RIGRUN_READ_TOKEN || '' }}
      run: |
        "$RUNNER_TEMP"/rigrun/bin/rigrun deploy --cluster sco-runner --source dipu --expect dipu-ascend --expect dipu-camb --expect dipu-cuda --tag "$GITHUB_REF_NAME" --run "$RUNNER_TEMP/report"
