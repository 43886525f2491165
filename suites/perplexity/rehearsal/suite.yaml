description: Perplexity of tiny models on the CPU, by torch against recorded values and by IREE against torch
extends: ../../common/iree-rehearsal/tiny-llama.yaml

jobs:
  torch-llama-tiny-f16: &scored
    from: export-tiny-f16
    run: |
      cp "$SUITE_DIR/baselines/llama-f16.json" "$JOB_DIR/baseline.json"
      xargs -a model.flags python "$SUITE_DIR/measure.py" torch
    timeout: 5m
    reader: {name: perplexity, baseline: baseline.json, tolerance: 0.01}
    metrics: {perplexity: {better: lower}, prompts: {min: 4}}
  iree-llama-tiny-f16:
    <<: *scored
    from: compile-tiny-f16
    needs: torch-llama-tiny-f16
    run: |
      cp "$FILES_TORCH_LLAMA_TINY_F16/perplexities.json" "$JOB_DIR/baseline.json"
      xargs -a model.flags python "$SUITE_DIR/measure.py" iree
  torch-llama-tiny-fp8: &scored-in-fp8
    <<: *scored
    from: export-tiny-fp8
    run: |
      cp "$SUITE_DIR/baselines/llama-fp8.json" "$JOB_DIR/baseline.json"
      xargs -a model.flags python "$SUITE_DIR/measure.py" torch
    reader: {name: perplexity, baseline: baseline.json, tolerance: 0.05} # FP8's rounding alone moves a prompt by 1 or 2%
  iree-llama-tiny-fp8:
    <<: *scored-in-fp8
    from: compile-tiny-fp8
    needs: torch-llama-tiny-fp8
    venv: iree-3.11
    run: |
      cp "$FILES_TORCH_LLAMA_TINY_FP8/perplexities.json" "$JOB_DIR/baseline.json"
      xargs -a model.flags python "$SUITE_DIR/measure.py" iree
  make-deepseek-tiny:
    run: python -m amdsharktank.models.deepseek.toy_deepseek --output=model.irpa
    cache: true
    timeout: 5m
  torch-deepseek-tiny: # IREE is up to 9% from torch on this model, and upstream expects its own comparison to fail
    <<: *scored
    from: make-deepseek-tiny
    run: |
      cp "$SUITE_DIR/baselines/deepseek.json" "$JOB_DIR/baseline.json"
      python "$SUITE_DIR/measure.py" torch
    reader: {name: perplexity, baseline: baseline.json, tolerance: 0.02} # upstream's own values are up to 0.6% away
