"""A row's raw results, one for each concurrency: whether each passes, and its figures per GPU."""

import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from rigrun.results import Problem, Reason
from rigrun.sweep.environment import SIDES, concurrencies, word
from rigrun.sweep.files import ResultError, checked, read_json
from rigrun.sweep.rows import Row, is_multi_node

Result = dict[str, Any]  # an element of agg_bmk.json
_Figure = Annotated[float, Meta(ge=0, le=sys.float_info.max)]  # so neither NaN nor infinite
_GPUS = r"_(?:.*_)?gpus_\d+_ctx_([1-9]\d*)_gen_([1-9]\d*)\.json"


class Point(NamedTuple):
    """It has a result or a problem, never both."""

    conc: int
    result: Result | None = None
    problem: Problem | None = None


class _Raw(Struct):
    model_id: str
    max_concurrency: int
    num_prompts: int
    completed: int
    total_token_throughput: _Figure
    output_throughput: _Figure


def read_points(row: Row, hardware: str, folder: Path, name: str) -> list[Point]:
    """One for each concurrency of the row, whatever the folder holds. `name` is the row's RESULT_FILENAME."""
    pattern = re.compile(re.escape(name) + (_GPUS if is_multi_node(row) else r"\.json"))
    found: dict[int, list[Point]] = defaultdict(list)
    unreadable = []
    for file in sorted(folder.glob("*.json")):
        if match := pattern.fullmatch(file.name):
            try:
                raw = read_json(file)
                conc = checked(raw, _Raw, file.name).max_concurrency
            except ResultError as error:
                unreadable.append(str(error))
            else:
                found[conc].append(_point(conc, raw, row, hardware, tuple(map(int, match.groups()))))
    expected = name + ("_*_gpus_N_ctx_N_gen_N.json" if is_multi_node(row) else ".json")

    def only(conc: int) -> Point:
        if len(found[conc]) == 1:
            return found[conc][0]
        message = f"{len(found[conc]) or 'no'} files named {expected} hold a result for a concurrency of {conc}"
        return Point(conc, problem=Problem(Reason.NO_RESULTS, "; ".join(unreadable[:3]) or message))

    return [only(conc) for conc in dict.fromkeys(concurrencies(row))]


def _point(conc: int, raw: dict[str, Any], row: Row, hardware: str, gpus: tuple[int, ...]) -> Point:
    try:
        return Point(conc, process(raw, row, hardware, gpus))
    except ResultError as error:
        return Point(conc, problem=error.problem)


def process(raw: dict[str, Any], row: Row, hardware: str, gpus: tuple[int, ...] = ()) -> Result:
    """`gpus` holds a multi-node row's prefill and decode counts. Raises ResultError unless every request completed."""
    run = checked(raw, _Raw, "the result")
    if not 0 < run.completed == run.num_prompts:
        raise ResultError(Reason.INCOMPLETE, f"{run.completed:,} of {run.num_prompts:,} requests completed")
    total, output = run.total_token_throughput, run.output_throughput
    if not 0 < output <= total:
        raise ResultError(Reason.NO_RESULTS, f"the result has {output:g} output tokens a second, of {total:g} in all")
    prefill, decode = gpus or (row["tp"], row["tp"])
    return {
        "hw": hardware,
        "conc": run.max_concurrency,
        "image": row["image"],
        "model": run.model_id,
        "infmax_model_prefix": row["model-prefix"],
        "framework": row["framework"],
        "precision": row["precision"],
        "spec_decoding": row["spec-decoding"],
        "disagg": row["disagg"],
        "isl": row["isl"],
        "osl": row["osl"],
        "is_multinode": is_multi_node(row),
        **_parallelism(row),
        **({"num_prefill_gpu": prefill, "num_decode_gpu": decode} if gpus else {}),
        "tput_per_gpu": total / (sum(gpus) or row["tp"]),
        "output_tput_per_gpu": output / decode,
        "input_tput_per_gpu": (total - output) / prefill,
        **_latencies(raw),
    }


def _parallelism(row: Row) -> Result:
    def of(workers: Row) -> Result:
        return {"tp": workers["tp"], "ep": workers["ep"], "dp_attention": word(workers["dp-attn"])}

    if not is_multi_node(row):
        return of(row)
    sides = {side: of(row[side]) | {"num_workers": row[side]["num-worker"]} for side in SIDES}
    return {f"{side}_{key}": value for side, values in sides.items() for key, value in values.items()}


def _latencies(raw: dict[str, Any]) -> Result:
    figures: Result = {}
    for key, value in raw.items():
        if key.endswith("_ms"):
            name, milliseconds = key.removesuffix("_ms"), checked(value, _Figure, f"the result's {key}")
            figures[name] = milliseconds / 1000.0
            if "tpot" in name:
                figures[name.replace("tpot", "intvty")] = 1000.0 / milliseconds if milliseconds else None
    if missing := [name for name in ("median_ttft", "median_tpot", "median_e2el") if name not in figures]:
        raise ResultError(Reason.NO_RESULTS, f"the result has no {missing[0]}_ms")
    return figures
