"""Like upstream's: FOLDER NAME. A folder without meta_env.json gives no rows, and no error."""

import json
import sys
from pathlib import Path

folder = Path(sys.argv[1])
rows = [
    json.loads(meta.read_text()) | {"task": task, "score": values.get("exact_match,strict-match"), "source": str(file)}
    for meta in folder.glob("meta_env.json")
    for file in folder.glob("results*.json")
    for task, values in json.loads(file.read_text())["results"].items()
]
Path(f"agg_eval_{sys.argv[2]}.json").write_text(json.dumps(rows))
