"""Measures how far the compiled FP8 model's log-probabilities are from those that eager torch gave for its weights."""

import json
import os
from pathlib import Path

import torch
from amdsharktank.utils.llm_utils import IreeInstance
from tiny_llama import configure, log_probs

compiled = log_probs(IreeInstance(["local-task"], Path("model.vmfb"), Path("model.irpa"), configure("fp8")))
metrics = {}
for phase, eager in torch.load("eager_log_probs.pt").items():
    gaps = (compiled[phase] - eager).abs()
    metrics |= {f"{phase}_mean_gap": gaps.mean().item(), f"{phase}_max_gap": gaps.max().item()}
    print(f"{phase}: IREE is {gaps.mean():.2g} from torch on average, and {gaps.max():.2g} at most")
Path(os.environ["JOB_DIR"], "metrics.json").write_text(json.dumps(metrics))
