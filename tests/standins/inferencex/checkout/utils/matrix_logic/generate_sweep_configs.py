"""Like upstream's: argparse, paths from the current folder, one line of JSON, and a traceback for any other error."""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["full-sweep"])
for flag in ("--config-files", "--model-prefix", "--runner-type", "--seq-lens"):
    parser.add_argument(flag, nargs="+")
for flag in ("--single-node", "--multi-node", "--evals-only", "--no-evals"):
    parser.add_argument(flag, action="store_true")
parser.add_argument("--runner-node-filter")
options = parser.parse_args()

rows = []
for file in options.config_files:
    text = Path(file).read_text()
    for key, entry in json.loads(text[text.index("{") :]).items():
        for item in entry.pop("search-space"):
            row = entry | {"spec-decoding": "none", "exp-name": f"{entry['model-prefix']}_x", "run-eval": False} | item
            row["run-eval"] &= not options.no_evals
            wanted = [
                key.startswith(tuple(options.model_prefix or [""])),
                row["runner"] in (options.runner_type or [row["runner"]]),
                not (options.single_node if "prefill" in row else options.multi_node),
                row["run-eval"] or not options.evals_only,
            ]
            row |= {"eval-only": True} if options.evals_only else {}
            row |= {"runner": options.runner_node_filter} if options.runner_node_filter else {}
            rows += [row] * all(wanted)
print(json.dumps(rows))
