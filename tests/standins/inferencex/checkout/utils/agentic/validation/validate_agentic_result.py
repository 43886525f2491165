"""Like upstream's: FOLDER --failed-request-threshold SHARE."""

import json
import sys
from pathlib import Path

counts = json.loads(Path(sys.argv[1], "profile_export_aiperf.json").read_text())
good, bad = counts["request_count"]["avg"], counts["error_request_count"]["avg"]
if bad / (good + bad) > float(sys.argv[3]):
    sys.exit(f"ERROR: {bad} of {good + bad} requests failed")
