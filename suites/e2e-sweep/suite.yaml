description: InferenceX's serving benchmarks and evals, each row on the cluster that serves its runner
accelerator: any
sources:
  inferencex:
    url: https://github.com/SemiAnalysisAI/InferenceX
    commit: b3b97980e872d07186775428e1894b3e542b91d2 # the head of pull request 860
  with-submodules: {like: inferencex, submodules: true} # agentic rows need utils/aiperf
venvs:
  scripts: {requirements: sweep/requirements.txt} # for the tree's generator and result scripts, on the launching machine
env:
  HF_HUB_CACHE: /mnt/hf_hub_cache/ # a cluster mounts its model cache here
ci:
  workflow:
    callable: true
    inputs: {arguments: generate-cli-command, title: test-name, ref: ref}
  runner: [self-hosted, sweep-launcher] # any machine that reaches the clusters by ssh
  source: inferencex
  secrets: HF_TOKEN
  timeout: 5d
# suite.py makes the jobs of each row.
