"""Serving benchmarks and evals in InferenceX's form. Every point that the job's rows call for must be there."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from rigrun.judge.logs import shown
from rigrun.judge.readers import Output, Reading
from rigrun.results import Curve, Problem
from rigrun.sweep.environment import concurrencies
from rigrun.sweep.outputs import read_outputs
from rigrun.sweep.rows import Row

_BETTER = {
    "tput_per_gpu": "higher",
    "output_tput_per_gpu": "higher",
    "median_intvty": "higher",
    "median_ttft_s": "lower",
    "median_tpot_s": "lower",
    "median_e2el_s": "lower",
}
_SCORE = "eval_score"


class Options(Struct, frozen=True):
    pass


def judged_by(rows: Sequence[Row], min_score: float | None = None) -> dict[str, Any]:
    """The `reader` and `metrics` of a job that runs these rows."""
    points = {conc for row in rows for conc in concurrencies(row)}
    metrics: dict[str, Any] = {
        _metric(name, conc, len(points)): {"better": better}
        for conc in sorted(points)
        for name, better in _BETTER.items()
    }
    if any(row["run-eval"] for row in rows):
        metrics[_SCORE] = {"better": "higher"} | ({} if min_score is None else {"min": min_score})
    return {"reader": "inferencex", "metrics": metrics}


def read(output: Output, options: Options) -> Reading:
    points, scores, problems = read_outputs(output.files)
    metrics: dict[str, float] = {}
    curves: dict[str, Curve] = {}
    for row, (conc, result, _) in points:
        if result and result["median_intvty"]:
            metrics |= {_metric(name, conc, len(points)): result[name.removesuffix("_s")] for name in _BETTER}
            curves.setdefault(_chart(row), []).append((result["median_intvty"], result["tput_per_gpu"]))
    if values := [score["score"] for score in scores if score["score"] is not None]:
        metrics[_SCORE] = min(values)
    message = shown("; ".join(problem.message for problem in problems))
    return Reading(metrics=metrics, curves=curves, problem=Problem(problems[0].reason, message) if problems else None)


def _metric(name: str, conc: int, points: int) -> str:
    return name if points == 1 else f"{name}_at_{conc}"


def _chart(row: Row) -> str:
    """By prefix and precision, as vendors' checkpoints of one model have different names."""
    subject = f"{row['model-prefix']} {row['precision']}, {row['isl']} tokens in and {row['osl']} out"
    return f"Tokens/s per GPU against tokens/s per user: {subject}"
