# What iree-llama-fp8 and perplexity share. Each sets WORKFLOW, the file of amd-shark that it replaces, and gives the job
# `inputs` the variables that it needs, each with its option in that file.
accelerator: rocm

sources:
  amd-shark:
    url: https://github.com/nod-ai/amd-shark-ai
    commit: 22e3d7cc2bc357ad74a82258ee0db28b661952e3

python:
  version: "3.11"
  requirements: requirements.txt
  source: amd-shark
  timeout: 60m

jobs:
  # Upstream moves its weights, and changes them with its scripts. So a path that the site does not set is the workflow's.
  inputs:
    uses: amd-shark
    venv: none
    run: |
      for input in $INPUTS; do
        name=${input%=*} option=${input#*=}
        path=${!name:-$(grep -Pom1 "^[^#]*${option}[= ]+['\"]?\K/[^\s'\"]+" "$SOURCE_AMD_SHARK/$WORKFLOW" || true)}
        [[ $path ]] || { echo "$WORKFLOW gives no path for $option. Set $name in the cluster's env."; exit 1; }
        [[ -e $path ]] || { echo "$path does not exist. Set $name in the cluster's env to this file's path."; exit 1; }
        printf '%s=%q\n' "$name" "$path" | tee -a "$JOB_DIR/paths.sh"
      done
    timeout: 5m

ci:
  workflow:
    concurrency:
      group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.event.number || github.sha }}
      cancel: true
  runner: linux-mi325-1gpu-ossci-nod-ai
  cluster: mi325
  source: amd-shark
