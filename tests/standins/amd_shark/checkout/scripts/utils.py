"""Of the real one's work, only what the suite uses: it writes each result's ISL into it."""

import json
import sys
from pathlib import Path

assert "--append-isl" in sys.argv
for file in Path(sys.argv[sys.argv.index("--combine-json") + 1]).glob("*.json"):
    document = json.loads(file.read_text())
    document["context"]["ISL"] = int(file.stem.rpartition("_")[2])
    file.write_text(json.dumps(document))
