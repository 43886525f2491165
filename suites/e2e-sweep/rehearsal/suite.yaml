description: SmolLM2-135M served on the CPU by transformers, timed by guidellm and scored by lm-eval
code: ../suite.py
python: {requirements: requirements.txt}
env:
  MODEL: HuggingFaceTB/SmolLM2-135M-Instruct
  HF_HUB_DISABLE_TELEMETRY: 1
  HF_HUB_DISABLE_UPDATE_CHECK: 1

jobs: # the suite's code adds the one that serves it
  fetch-model:
    env: {HF_HOME: huggingface, REVISION: 12fd25f77366fa6b3b4b768ec3050bf629380bac}
    run: hf download "$MODEL" --revision "$REVISION" --local-dir "$MODEL" --include '*.json' --include '*.safetensors'
    cache: true
    timeout: 20m
