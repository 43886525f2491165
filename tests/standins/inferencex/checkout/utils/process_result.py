"""Like upstream's: the row from variables, and NAME.json to agg_NAME.json. `variables` lets a test see what it got."""

import json
import os
from pathlib import Path

env = os.environ
raw = json.loads(Path(f"{env['RESULT_FILENAME']}.json").read_text())
is_multi_node = env.get("IS_MULTINODE") == "true"
gpus = int(env["PREFILL_GPUS"]) + int(env["DECODE_GPUS"]) if is_multi_node else int(env["TP"]) * int(env["PP_SIZE"])
result = {
    "hw": env["RUNNER_TYPE"],
    "conc": raw["max_concurrency"],
    "is_multinode": is_multi_node,
    "tput_per_gpu": raw["total_token_throughput"] / gpus,
    "output_tput_per_gpu": raw["output_throughput"] / gpus,
    "median_intvty": 1000 / raw["median_tpot_ms"],
    **{key.removesuffix("_ms"): value / 1000 for key, value in raw.items() if key.endswith("_ms")},
    "variables": sorted(env),
}
Path(f"agg_{env['RESULT_FILENAME']}.json").write_text(json.dumps(result))
