"""A matrix of the pinned sweep's size, planned as a run. A stand-in's generator prints it."""

import json

from tests.bench.timing import Row, timed, tool
from tests.standins.inferencex.upstream import CONFIG, SWEEP, Upstream
from tests.support.rig import Rig

ROWS = 1574


def measure(work):
    rig = Rig(work / "rig")
    upstream = Upstream(rig)
    text = (upstream.folder / CONFIG).read_text()
    entry = json.loads(text[text.index("{") :])["kimi-mi300x"]
    entry["search-space"] = [entry["search-space"][0] | {"conc": conc + 1} for conc in range(ROWS)]
    upstream.pin({CONFIG: json.dumps({"kimi-mi300x": entry})})
    assert len(upstream.plan(*SWEEP)) == ROWS
    seconds = timed([tool("nox"), "-s", "s", "--", "--dry-run", *SWEEP], cwd=rig.path, env=rig.env, repeat=5).seconds
    yield Row(f"A dry run of {ROWS:,} rows", f"{seconds:.2f} s", "", "", "2 s", seconds < 2)
