# JSON, so that the stand-in's generator needs no package. Each item of a search space is one row.
{
  "kimi-mi300x": {
    "image": "localhost#rigrun-test:1", "model": "stand-in/kimi", "model-prefix": "kimi", "precision": "int4", "framework": "vllm",
    "runner": "mi300x",
    "search-space": [
      {"isl": 8192, "osl": 1024, "tp": 2, "pp": 2, "conc": 4},
      {"isl": 8192, "osl": 1024, "tp": 2, "pp": 2, "conc": 8, "run-eval": true}
    ]
  },
  "kimi-h100": {
    "image": "localhost#rigrun-test:1", "model": "stand-in/kimi", "model-prefix": "kimi", "precision": "int4", "framework": "trt",
    "runner": "cluster:h100-cr",
    "search-space": [{"scenario-type": "agentic-coding", "tp": 2, "pp": 1, "conc": 16, "spec-decoding": "mtp", "duration": 60}]
  },
  "kimi-split": {
    "image": "localhost/rigrun-test:1", "model": "stand-in/kimi", "model-prefix": "kimi", "precision": "int4", "framework": "sglang-disagg",
    "runner": "mi355x-disagg",
    "search-space": [{
      "isl": 1024, "osl": 1024, "conc": [32, 64],
      "prefill": {"num-worker": 1, "tp": 8, "additional-settings": ["NOTE=* $(two words)"]},
      "decode": {"num-worker": 2, "tp": 8, "ep": 8, "dp-attn": true}
    }]
  },
  "kimi-recipe": {
    "image": "localhost/rigrun-test:1", "model": "stand-in/kimi", "model-prefix": "kimi", "precision": "int4", "framework": "dynamo-trt",
    "runner": "gb200",
    "search-space": [{
      "isl": 1024, "osl": 1024, "conc": [4],
      "prefill": {"num-worker": 1, "tp": 8, "additional-settings": ["CONFIG_FILE=recipes/kimi.yaml"]},
      "decode": {"num-worker": 0, "tp": 8}
    }]
  }
}
