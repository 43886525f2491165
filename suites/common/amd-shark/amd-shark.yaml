# What iree-llama-fp8 and perplexity share.
accelerator: rocm

sources:
  amd-shark:
    url: https://github.com/nod-ai/amd-shark-ai
    commit: 22e3d7cc2bc357ad74a82258ee0db28b661952e3

python:
  version: "3.11"
  requirements: requirements.txt
  source: amd-shark

ci:
  workflow:
    concurrency:
      group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.event.number || github.sha }}
      cancel: true
  runner: linux-mi325-1gpu-ossci-nod-ai
  cluster: mi325
  source: amd-shark
