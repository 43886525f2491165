self-hosted-runner:
  labels:
    - github-poc-ci
    - linux-mi325-1gpu-ossci-nod-ai
    - primus-lm-bench-*
    - sweep-launcher
    - tps-*
