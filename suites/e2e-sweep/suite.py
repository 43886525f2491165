"""Makes a job of each row that the generator's words select."""

import json
from argparse import ArgumentError, ArgumentParser
from collections import Counter
from typing import Any

from rigrun.errors import UserError
from rigrun.judge.readers.inferencex import judged_by
from rigrun.load.code import Context
from rigrun.sweep.closing import finish
from rigrun.sweep.config import LENGTHS
from rigrun.sweep.environment import SIDES, concurrencies, environment
from rigrun.sweep.matrix import here_or_in, runners_of, select
from rigrun.sweep.rows import Row, is_multi_node

__all__ = ["finish", "jobs"]

DEFAULT = [
    *("full-sweep", "--config-files", ".github/configs/amd-master.yaml", "--single-node"),
    *("--model-prefix", "kimik2.5", "--runner-type", "mi300x", "--seq-lens", "8k1k"),
]
SINGLE_NODE = {"workdir": "/workspace", "ports": "PORT", "secrets": "HF_TOKEN", "timeout": "300m", "silence": "90m"}
MULTI_NODE = {"login": True, "dedicated": True, "tools": ["sbatch"], "timeout": "480m"}


def jobs(arguments: list[str], context: Context) -> dict[str, Any]:
    min_score, words = _take_min_score(arguments)
    find = here_or_in(lambda: context.source("inferencex"))
    chosen = select(words or DEFAULT, find)
    if min_score is not None and not any(row["run-eval"] for row, _, _ in chosen):
        raise UserError("--min-score is a floor for evals, but no selected row runs one. See --run-evals.")
    needs_nodes = any(is_multi_node(row) and row["runner"] == kind for row, _, kind in chosen)
    nodes = runners_of(words, find) if needs_nodes else {}
    made = {}
    seen: Counter[str] = Counter()
    for row, key, kind in chosen:
        name = _name(row, key, kind)
        seen[name] += 1  # rows may differ only in their additional settings, or not at all
        # A launcher is named after its nodes.
        node = nodes.get(row["runner"], [row["runner"]])[0] if is_multi_node(row) else row["runner"]
        made[name if seen[name] == 1 else f"{name}_{seen[name]}"] = _job(row, node, kind) | judged_by([row], min_score)
    return made


def _take_min_score(arguments: list[str]) -> tuple[float | None, list[str]]:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--min-score", type=float)
    try:
        options, words = parser.parse_known_args(arguments)
    except ArgumentError as error:
        raise UserError(f"{error}.") from None
    if options.min_score is not None and not 0 <= options.min_score <= 1:
        raise UserError(f"--min-score is a share from 0 to 1, such as 0.9, not {options.min_score:g}.")
    return options.min_score, words


def _name(row: Row, key: str, kind: str) -> str:
    def layout(workers: Row) -> str:
        experts = f"-ep{workers['ep']}" if workers["ep"] > 1 else ""
        return f"tp{workers['tp']}{experts}{'-dpa' if workers['dp-attn'] else ''}"

    parts = [
        key,
        LENGTHS.get((row["isl"], row["osl"]), f"{row['isl']}_{row['osl']}"),
        *(
            [f"{row[side]['num-worker']}x{layout(row[side])}" for side in SIDES]
            if is_multi_node(row)
            else [layout(row)]
        ),
        row["spec-decoding"] != "none" and row["spec-decoding"],
        f"conc{'x'.join(map(str, concurrencies(row)))}",
        row["runner"] != kind and row["runner"],
    ]
    return "_".join(filter(None, parts))


def _job(row: Row, node: str, kind: str) -> dict[str, Any]:
    if is_multi_node(row):
        script, job = f"runners/launch_{node.partition('_')[0]}.sh", MULTI_NODE
    else:
        image = row["image"].replace("#", "/")  # enroot's spelling of a registry, which Docker does not take
        script, job = _benchmark_script(row, kind), SINGLE_NODE | {"image": image, "devices": row["tp"]}
    own = {"ROW_SCRIPT": script, "ROWS": json.dumps([row | {"runner": node, "runner-type": kind}])}
    env = environment(row, node, kind) | own
    return job | {"runner": row["runner"], "source": "inferencex", "run": 'bash "$SUITE_DIR/row.sh"', "env": env}


def _benchmark_script(row: Row, kind: str) -> str:
    variants = [word for word in (row["framework"], row["spec-decoding"]) if word in ("trt", "atom", "mtp")]
    parts = [row["exp-name"].partition("_")[0], row["precision"], kind.partition("-")[0], *variants]
    return f"benchmarks/single_node/{'_'.join(parts)}.sh"
