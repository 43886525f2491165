description: Perplexity of tiny models on the CPU, by torch against recorded values and by IREE against torch
extends: ../../common/iree-rehearsal/tiny-llama.yaml

jobs:
  torch-llama-tiny-fp8: &torch
    from: export-tiny-fp8
    env: {MODEL: llama-fp8}
    run: |
      cp "$SUITE_DIR/baselines/$MODEL.json" "$JOB_DIR/baseline.json"
      xargs -a model.flags python "$SUITE_DIR/measure.py" torch
    <<: &judged
      timeout: 5m
      reader: {name: perplexity, baseline: baseline.json, tolerance: 0.02}
      metrics: {perplexity: {better: lower}, prompts: {min: 4}}
  torch-llama-tiny-f16:
    <<: *torch
    from: export-tiny-f16
    env: {MODEL: llama-f16}
  iree-llama-tiny-fp8:
    <<: *judged
    from: compile-tiny-fp8
    needs: torch-llama-tiny-fp8
    venv: iree-3.11
    run: |
      cp "$FILES_TORCH_LLAMA_TINY_FP8/perplexities.json" "$JOB_DIR/baseline.json"
      xargs -a model.flags python "$SUITE_DIR/measure.py" iree
  iree-llama-tiny-f16:
    <<: *judged
    from: compile-tiny-f16
    needs: torch-llama-tiny-f16
    run: |
      cp "$FILES_TORCH_LLAMA_TINY_F16/perplexities.json" "$JOB_DIR/baseline.json"
      xargs -a model.flags python "$SUITE_DIR/measure.py" iree
  make-deepseek-tiny:
    run: python -m amdsharktank.models.deepseek.toy_deepseek --output=model.irpa
    cache: true
    timeout: 5m
  torch-deepseek-tiny: # IREE is up to 9% away from torch on this model, and upstream's own comparison is known to fail
    <<: *judged
    from: make-deepseek-tiny
    run: |
      cp "$SUITE_DIR/baselines/deepseek.json" "$JOB_DIR/baseline.json"
      python "$SUITE_DIR/measure.py" torch
