# What primus-torch and primus-jax share. Each lists its frameworks' models, and removes the other jobs.
extends: results.yaml
accelerator: rocm

sources:
  primus:
    url: https://github.com/AMD-AGI/Primus
    commit: df8379eda11d8a16d48066e6cd6fe2ae6e5fc360
    submodules: true
  turbo:
    url: https://github.com/AMD-AGI/Primus-Turbo
    commit: 5233748e9c5c5795a6484ab31ece47c442d29ec2
    submodules: true

python:
  source: turbo
  # Turbo's requirements add a test index, from which anyone could then supply any of its packages.
  # The build sees no GPU, so it is told the architecture: MI300X's and MI325X's, unless the cluster names another.
  setup: |
    sed -i '/index-url/d' requirements.txt
    pip install --no-build-isolation -r requirements.txt
    GPU_ARCHS="${GPU_ARCHS:-gfx942}" pip install --no-build-isolation -e . -v
  env: {MAX_JOBS: 128}

ci:
  workflow:
    name: primus
    schedule: 0 16 * * *
    concurrency: {group: primus}
  cluster: mi325
  source: primus
  timeout: 48h

jobs:
  megatron:
    <<: &case
      source: primus
      # The log file's path is relative because primus-cli splits it at spaces.
      run: |
        ./runner/primus-cli direct --log_file "logs/$FRAMEWORK/$MODEL.log" \
          -- train pretrain --config "examples/$FRAMEWORK/configs/MI300X/$MODEL-pretrain.yaml" ${TRAINER_OPTIONS-}
      secrets: [HF_TOKEN]
      devices: 8
      exclusive: true
      ports: [MASTER_PORT]
      timeout: 60m
      silence: 20m
      metrics: {tokens_per_s: {better: higher}, tflops: {better: higher}}
    # Below `silence`, so that a stuck collective names itself first. Megatron's own limit is an hour.
    env: {FRAMEWORK: megatron, TRAINER_OPTIONS: --distributed_timeout_minutes 15}
    reader: megatron
  torchtitan:
    <<: *case
    env: {FRAMEWORK: torchtitan}
    reader: torchtitan
  maxtext:
    <<: *case
    env: {FRAMEWORK: maxtext}
    reader: {name: maxtext, steps: 50}
