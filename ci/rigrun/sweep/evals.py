"""A row's lm-eval output, as one score for each task."""

import math
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from rigrun.results import Problem, Reason
from rigrun.sweep.environment import word
from rigrun.sweep.files import ResultError, checked, read_json
from rigrun.sweep.rows import Row

Score = dict[str, Any]  # an element of agg_eval_all.json


class _Metric(Struct):
    metric: str


class _Task(Struct):
    metric_list: list[_Metric] = []


class _Samples(Struct):
    effective: int | None = None


class _Output(Struct):
    results: dict[str, dict[str, Any]]
    configs: dict[str, _Task] = {}
    samples: dict[str, _Samples] = field(default_factory=dict, name="n-samples")
    model_name: str | None = None
    date: float = 0


def read_scores(row: Row, hardware: str, folder: Path) -> list[Score]:
    """From the newest output anywhere under the folder. Raises ResultError if there is none, or one is unreadable."""
    documents = {file: read_json(file) for file in sorted(folder.rglob("results*.json"))}
    outputs = {file: checked(it, _Output, file.name) for file, it in documents.items() if "lm_eval_version" in it}
    if not outputs:
        raise ResultError(Reason.NO_RESULTS, "the eval left no results*.json")
    file, output = max(outputs.items(), key=lambda item: item[1].date)
    # A group of tasks may have a heading here, with no figures.
    tasks = [task for task, values in output.results.items() if task in output.configs or _filters(values, None)]
    if not tasks:
        raise ResultError(Reason.NO_RESULTS, f"{file.name} holds no task")
    about = {
        "model_prefix": row["model-prefix"],
        "model": output.model_name or row["model"],
        "hw": hardware.upper(),
        "framework": row["framework"].lower(),
        "precision": row["precision"].lower(),
        "spec_decoding": row["spec-decoding"],
        "tp": row["tp"],
        "ep": row["ep"],
        "conc": row["conc"],
        "dp_attention": word(row["dp-attn"]),
    }
    return [about | _score(output, task, str(file.relative_to(folder))) for task in tasks]


def score_problem(score: Score, floor: float | None = None) -> Problem | None:
    task, value = score["task"], score["score"]
    if value is None or score["n_eff"] == 0:
        return Problem(Reason.NO_RESULTS, f"the eval {task} has no score")
    if floor is not None and value < floor:
        return Problem(Reason.THRESHOLD, f"the eval {task} scored {value:g}, below the floor of {floor:g}")
    return None


def _score(output: _Output, task: str, source: str) -> Score:
    values, metrics = output.results[task], output.configs.get(task, _Task()).metric_list
    metric = metrics[0].metric if metrics else next((key.partition(",")[0] for key in values if "," in key), "")
    filters = _filters(values, metric)

    def figures(names: list[str]) -> list[float | None]:
        return [_number(values.get(f"{metric}{kind},{names[-1]}")) if names else None for kind in ("", "_stderr")]

    strict = [name for name in filters if "strict" in name]
    flexible = [name for name in filters if name not in strict and ("flex" in name or "extract" in name)]
    name, chosen = ("em_strict", strict) if strict else ("em_flexible", flexible) if flexible else (metric, filters[:1])
    score, error = figures(chosen)
    return {
        "task": task,
        **dict(zip(("em_strict", "em_strict_se"), figures(strict), strict=True)),
        **dict(zip(("em_flexible", "em_flexible_se"), figures(flexible), strict=True)),
        "n_eff": output.samples.get(task, _Samples()).effective,
        "source": source,
        "score": score,
        "score_name": name,
        "score_se": error,
    }


def _filters(values: dict[str, Any], metric: str | None) -> list[str]:
    """lm-eval names each figure `metric,filter`."""
    return [name for first, _, name in (key.partition(",") for key in values) if name and metric in (None, first)]


def _number(value: object) -> float | None:
    """lm-eval writes "N/A" for a deviation that it cannot compute."""
    return value if isinstance(value, int | float) and math.isfinite(value) else None
