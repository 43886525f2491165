# A master config in InferenceX's form.
smollm2-fp32-cpu-transformers:
  image: none
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  model-prefix: smollm2-135m
  precision: fp32
  framework: transformers
  runner: cpu
  multinode: false
  seq-len-configs:
    - isl: 32
      osl: 16
      search-space:
        - {tp: 1, conc-start: 1, conc-end: 4}
