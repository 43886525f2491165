"""Saves the score that lm-eval left under $JOB_DIR/eval, in InferenceX's processed form."""

import json
import os
from pathlib import Path

folder = Path(os.environ["JOB_DIR"])
row = json.loads(os.environ["ROWS"])[-1]
(file,) = folder.glob("eval/**/results*.json")
output = json.loads(file.read_text())
score = {
    "model_prefix": row["model-prefix"],
    "hw": row["runner"].upper(),
    **{key: row[key] for key in ("model", "framework", "precision", "conc")},
    "task": "capitals",
    "n_eff": output["n-samples"]["capitals"]["effective"],
    "source": str(file.relative_to(folder)),
    "score": output["results"]["capitals"]["exact_match,strict-match"],
    "score_se": output["results"]["capitals"]["exact_match_stderr,strict-match"],
}
(folder / "agg_eval_all.json").write_text(json.dumps([score]))
