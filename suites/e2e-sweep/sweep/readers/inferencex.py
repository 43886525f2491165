"""Serving benchmarks and evals in InferenceX's form. Every point that the job's rows call for must be there.

It leaves the points that passed in the job's agg_bmk.json, and its scores in agg_eval_all.json.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, json

from rigrun.reader import Curve, Output, Problem, Reading, Reason, shown

from ._points import ResultError, check_requests, expected_concurrencies, find_raw_files, read_json
from ._process import SCORES, collect_scores, process_result, validate_scores
from ._rows import Row, concurrencies, has_recipe, is_agentic

RESULTS = "agg_bmk.json"
# Which way is better, and where an agentic result has the figure, under `request_metrics`.
_METRICS = {
    "tput_per_gpu": ("higher", "throughput.per_gpu.total_tput_tps"),
    "output_tput_per_gpu": ("higher", "throughput.per_gpu.output_tput_tps"),
    "median_intvty": ("higher", "latency.intvty.p50"),
    "median_ttft_s": ("lower", "latency.ttft.p50"),
    "median_tpot_s": ("lower", "latency.tpot.p50"),
    "median_e2el_s": ("lower", "latency.e2el.p50"),
}
_SCORE = "eval_score"


class Options(Struct, frozen=True):
    tree: str = ""  # whose scripts process the results; without it, the job has done so
    env: dict[str, str] = {}  # for those scripts


class _Point(NamedTuple):
    row: Row
    conc: int
    result: dict[str, Any]
    figures: dict[str, float]


def declared_metrics(rows: Sequence[Row], min_score: float | None = None) -> dict[str, Any]:
    """The `metrics` of a job that runs these rows."""
    metrics: dict[str, Any] = {
        f"best_{name}" if has_recipe(row) else _metric(name, conc, rows): {"better": better}
        for row in rows
        if not row.get("eval-only")
        for conc in concurrencies(row)
        for name, (better, _) in _METRICS.items()
    }
    if any(row.get("run-eval") for row in rows):
        metrics[_SCORE] = {"better": "higher"} | ({} if min_score is None else {"min": min_score})
    return metrics


def figures_of(result: dict[str, Any]) -> dict[str, float]:
    """The metrics in a processed result of either scenario."""
    figures = {}
    for name, (_, place) in _METRICS.items():
        value: Any = result
        for key in f"request_metrics.{place}".split(".") if "request_metrics" in result else [name.removesuffix("_s")]:
            value = value.get(key) if isinstance(value, dict) else None
        if not (isinstance(value, int | float) and 0 < value < math.inf):
            raise ResultError(Reason.NO_RESULTS, f"the processed result has {value} for {name}")
        figures[name] = value
    return figures


def read(output: Output, options: Options) -> Reading:
    try:
        rows = read_json(output.files / "rows.json", list[Row])
    except ResultError:
        rows = []
    if not rows:
        return Reading(problem=Problem(Reason.NO_RESULTS, "the job never said which rows it ran"))
    wanted = [conc for row in rows if not row.get("eval-only") for conc in set(concurrencies(row))]
    if len(set(wanted)) < len(wanted):
        return Reading(problem=Problem(Reason.NO_RESULTS, "two of its rows have one concurrency: give each a job"))
    problems: list[Problem] = []
    points = _read_points([row for row in rows if not row.get("eval-only")], output, options, problems)
    (output.files / RESULTS).write_bytes(json.format(json.encode([point.result for point in points])))

    metrics = {_metric(name, conc, rows): value for _, conc, _, it in points for name, value in it.items()}
    if points and has_recipe(rows[0]):
        for name, (better, _) in _METRICS.items():
            metrics[f"best_{name}"] = (max if better == "higher" else min)(point.figures[name] for point in points)
    curves: dict[str, Curve] = {}
    for row, _, _, figures in points:
        curves.setdefault(_chart(row), []).append((figures["median_intvty"], figures["tput_per_gpu"]))
    if evaluated := next((row for row in rows if row.get("run-eval")), None):
        try:
            metrics[_SCORE] = _lowest_score(output.files, options)
            if options.tree:
                validate_scores(Path(options.tree), options.env, evaluated, output.files)
        except ResultError as error:
            problems.append(error.problem)
    message = shown("; ".join(problem.message for problem in problems))
    return Reading(metrics=metrics, curves=curves, problem=Problem(problems[0].reason, message) if problems else None)


def _read_points(rows: list[Row], output: Output, options: Options, problems: list[Problem]) -> list[_Point]:
    points, raw = [], find_raw_files(output.files)
    for row in rows:
        for conc in expected_concurrencies(row, raw, output.files):
            try:
                file = raw.only(conc)
                check_requests(file, row, output.log, float(options.env.get("RANDOM_RANGE_RATIO", 0.8)))
                if options.tree:
                    process_result(Path(options.tree), options.env, row, file)
                result = read_json(file if is_agentic(row) else file.with_name(f"agg_{file.name}"), dict[str, Any])
                points.append(_Point(row, conc, result, figures_of(result)))
            except ResultError as error:
                problems.append(Problem(error.problem.reason, f"at concurrency {conc}, {error}"))
    return points


def _lowest_score(folder: Path, options: Options) -> float:
    if not any(folder.glob("eval/**/results*.json")):
        raise ResultError(Reason.NO_RESULTS, "the eval left no results*.json")
    if options.tree:
        collect_scores(Path(options.tree), folder)
    if not (scores := read_json(folder / SCORES, list[dict[str, Any]])):
        raise ResultError(Reason.NO_RESULTS, "the eval's results hold no task, or lack meta_env.json")
    for score in scores:
        if (
            not (isinstance(score.get("score"), int | float) and math.isfinite(score["score"]))
            or score.get("n_eff") == 0
        ):
            raise ResultError(Reason.NO_RESULTS, f"the eval {score.get('task')} has no score")
    return float(min(score["score"] for score in scores))


def _metric(name: str, conc: int, rows: Sequence[Row]) -> str:
    is_alone = len(rows) == len(concurrencies(rows[0])) == 1 and not has_recipe(rows[0])
    return name if is_alone else f"{name}_at_{conc}"


def _chart(row: Row) -> str:
    """By prefix and precision, as vendors' checkpoints of one model have different names."""
    load = row["scenario-type"] if is_agentic(row) else f"{row['isl']} tokens in and {row['osl']} out"
    return f"Tokens/s per GPU against tokens/s per user: {row['model-prefix']} {row['precision']}, {load}"
