"""measure.py torch|iree [OPTION...]: runs that amdsharktank tool on model.irpa, and saves its perplexities."""

import json
import os
import sys
from pathlib import Path

from amdsharktank.evaluate import perplexity_iree, perplexity_torch


def use_compiled_module(self: perplexity_iree.PerplexityIree, **_: object) -> None:
    """The tool's own step makes a folder inside the venv, even when it has nothing to compile."""
    self.output_vmfb = "model.vmfb"


perplexity_iree.PerplexityIree.export_compile_model = use_compiled_module
TOOLS = {
    "torch": (perplexity_torch, "--device=cpu", "--no-fake-quant"),
    "iree": (perplexity_iree, "--iree-device=local-task", "--iree-hal-target-device=local"),
}

tool, *options = TOOLS[sys.argv[1]]
scores = tool.main(["--irpa-file=model.irpa", "--use-toy-model", *options, *sys.argv[2:]])
Path(os.environ["JOB_DIR"], "perplexities.json").write_text(json.dumps(scores))
