"""Like upstream's: holds the results in the current folder to the tree's own floor."""

import json
import sys
from pathlib import Path

for file in Path().glob("results*.json"):
    if (score := json.loads(file.read_text())["results"]["gsm8k"]["exact_match,strict-match"]) < 0.6:
        sys.exit(f"FAIL: gsm8k = {score} (< 0.6)")
