"""Prints one model's entry of amdsharktank's baselines. Run it in the checkout."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    baselines = json.loads(Path("amdsharktank/tests/evaluate/baseline_perplexity_scores.json").read_text())
    print(json.dumps(baselines[sys.argv[1]]))
