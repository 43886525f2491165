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
    pinned_by: {source: primus, file: .github/workflows/benchmark.yaml, after: "PRIMUS_TURBO_COMMIT:"}
    submodules: true
    tags: true # its version comes from setuptools-scm
  # The venv reads only this much of Primus, so other changes do not build Turbo again.
  requirements: {like: primus, only: [requirements.txt]}

python:
  source: turbo
  uses: [requirements]
  # Turbo's requirements are tools for its build, and would replace the triton and setuptools that the image's torch needs.
  # They also add a test index, from which anyone could then supply any of them.
  # The build sees no GPU, so it is told the architecture: MI300X's and MI325X's, unless the cluster names another.
  # The image has a Turbo of its own, which would shadow an editable install.
  setup: |
    tools=$PWD/.tools
    sed '/index-url/d' requirements.txt >"$tools.txt"
    pip install --quiet --no-warn-conflicts --upgrade --target "$tools" -r "$tools.txt" wheel pybind11
    [[ ${GPU_ARCHS:-native} != native ]] || export GPU_ARCHS=gfx942
    PYTHONPATH=$tools PATH=$tools/bin:$PATH pip wheel --no-build-isolation --no-deps --wheel-dir dist -v .
    pip install --ignore-installed --no-deps dist/*.whl
    pip install dist/*.whl -r "$SOURCE_REQUIREMENTS/requirements.txt"
    rm -rf "$tools" "$tools.txt" build dist
  ccache: true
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
  cases:
    source: primus
    venv: none
    run: |
      cp .github/workflows/benchmark.yaml "$JOB_DIR"
      find examples -name '*.yaml' >"$JOB_DIR/configs.txt"
    reader: {name: ./cases.py}
    timeout: 10m

  megatron:
    <<: &case
      source: primus
      # A config that was renamed is found in the tree's own workflow.
      # The log file's path is relative because primus-cli splits it at spaces.
      run: |
        config=examples/$FRAMEWORK/configs/MI300X/$MODEL-pretrain.yaml
        if [[ ! -f $config ]]; then
          config=$(sed 's/#.*//' .github/workflows/benchmark.yaml | grep -o "examples/$FRAMEWORK/configs/[^ ]*/$MODEL-[^ ]*yaml" | sort -u) || :
          [[ -f $config ]] || { echo "Primus' benchmark.yaml must name one config for $MODEL, but names: ${config:-none}"; exit 1; }
        fi
        ./runner/primus-cli direct --log_file "logs/$FRAMEWORK/$MODEL.log" \
          -- train pretrain --config "$config" ${TRAINER_OPTIONS-}
      logs: ["output/**/debug.log"] # Primus sends what a trainer prints there, a failure's cause included
      secrets: [HF_TOKEN]
      devices: 8
      exclusive: true
      ports: [MASTER_PORT]
      timeout: 60m
      silence: 20m
      metrics: {tokens_per_s: {better: higher}, tflops: {better: higher}}
    # Below `silence`, so that a stuck collective names itself first. Megatron's own limit is an hour.
    env: {FRAMEWORK: megatron, TRAINER_OPTIONS: --distributed_timeout_minutes 15}
    reader: [megatron, ./patches.py]
  torchtitan:
    <<: *case
    env: {FRAMEWORK: torchtitan}
    reader: [torchtitan, ./patches.py]
  maxtext:
    <<: *case
    env: {FRAMEWORK: maxtext}
    reader: [{name: maxtext, steps: 50}, ./patches.py]
