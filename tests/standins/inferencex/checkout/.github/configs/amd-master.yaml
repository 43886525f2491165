kimi-mi300x: &entry
  image: localhost#rigrun-test:1
  model: stand-in/kimi
  model-prefix: kimi
  precision: int4
  framework: vllm
  runner: mi300x
  multinode: false
  seq-len-configs:
    - {isl: 1024, osl: 8192, search-space: [{tp: 4, conc-start: 4, conc-end: 8}]}
kimi-h100:
  <<: *entry
  framework: trt
  runner: h100
  seq-len-configs:
    - {isl: 1024, osl: 8192, search-space: [{tp: 2, conc-list: [16], spec-decoding: mtp}]}
kimi-split:
  <<: *entry
  image: localhost/rigrun-test:1
  framework: sglang-disagg
  runner: mi355x-disagg
  multinode: true
  disagg: true
  seq-len-configs:
    - isl: 1024
      osl: 1024
      search-space:
        - conc-list: [32, 64]
          prefill: {num-worker: 1, tp: 8, ep: 1, dp-attn: false, additional-settings: ["NOTE=* $(two words)"]}
          decode: {num-worker: 2, tp: 8, ep: 8, dp-attn: true}
