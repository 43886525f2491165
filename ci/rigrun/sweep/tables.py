"""The closing files of a sweep: all results and scores, as JSON and as Markdown tables."""

import json
from collections.abc import Iterable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from rigrun.markdown import as_text
from rigrun.sweep.environment import SIDES
from rigrun.sweep.evals import Score
from rigrun.sweep.points import Result

_SETUP = {"Served model": "model", "Hardware": "hw", "Framework": "framework", "Precision": "precision"}
_WORKLOAD = {"Model": "infmax_model_prefix", **_SETUP, "Spec decoding": "spec_decoding", "ISL": "isl", "OSL": "osl"}
_PARALLELISM = {"TP": "tp", "EP": "ep", "DP attention": "dp_attention"}
_FIGURES = {
    "Conc": "conc",
    "TTFT (ms)": "median_ttft",
    "TPOT (ms)": "median_tpot",
    "Interactivity (tokens/s/user)": "median_intvty",
    "E2EL (s)": "median_e2el",
    "Tokens/s per GPU": "tput_per_gpu",
    "Output tokens/s per GPU": "output_tput_per_gpu",
    "Input tokens/s per GPU": "input_tput_per_gpu",
}
_SIDES = {
    f"{side.title()} {title}": key
    for side in SIDES
    for title, key in {
        **{title: f"{side}_{key}" for title, key in _PARALLELISM.items()},
        "workers": f"{side}_num_workers",
        "GPUs": f"num_{side}_gpu",
    }.items()
}
_SCORES = {
    "Model": "model_prefix",
    **_SETUP,
    "Spec decoding": "spec_decoding",
    **_PARALLELISM,
    "Conc": "conc",
    "Task": "task",
    "Score": "score",
    "Standard error": "score_se",
    "Strict": "em_strict",
    "Flexible": "em_flexible",
    "Samples": "n_eff",
}
_SCORE_ORDER = itemgetter("model_prefix", "hw", "framework", "precision", "spec_decoding", "tp", "ep", "conc")
_RESULT_ORDER = (
    *("is_multinode", "infmax_model_prefix", "hw", "framework", "precision", "isl", "osl"),
    *("tp", "ep", "prefill_tp", "prefill_ep", "decode_tp", "decode_ep", "conc"),
)


def write_tables(folder: Path, results: Iterable[Result], scores: Iterable[Score], *, rehearsal: bool = False) -> str:
    """Writes agg_bmk.json, agg_eval_all.json and sweep.md, even with nothing in them. Returns the Markdown."""
    results = sorted(results, key=lambda result: [result.get(key, 0) for key in _RESULT_ORDER])
    scores = sorted(scores, key=_SCORE_ORDER)
    page = markdown(results, scores, rehearsal=rehearsal)
    for name, records in (("agg_bmk.json", results), ("agg_eval_all.json", scores)):
        (folder / name).write_text(json.dumps(records, indent=2) + "\n")
    (folder / "sweep.md").write_text(page, encoding="utf-8", errors="replace")
    return page


def markdown(results: Sequence[Result], scores: Sequence[Score], *, rehearsal: bool = False) -> str:
    single, multi = ([result for result in results if result["is_multinode"] == kind] for kind in (False, True))
    tables = [
        _table("Single-node results", _WORKLOAD | _PARALLELISM | _FIGURES, single),
        _table("Multi-node results", _WORKLOAD | _SIDES | _FIGURES, multi),
        _table("Evals", _SCORES, scores),
    ]
    warning = "> This is a rehearsal on a CPU. Its figures say nothing about an accelerator.\n\n" * rehearsal
    return warning + ("\n".join(filter(None, tables)) or "No result passed.\n")


def _table(title: str, columns: dict[str, str], records: Sequence[dict[str, Any]]) -> str:
    cells = [[_cell(record[key], heading) for heading, key in columns.items()] for record in records]
    lines = [f"| {' | '.join(row)} |\n" for row in (columns, ["---"] * len(columns), *cells)]
    return f"## {title}\n\n{''.join(lines)}" if records else ""


def _cell(value: object, heading: str) -> str:
    if isinstance(value, float):
        return f"{value * 1000 if heading.endswith('(ms)') else value:.4f}"
    return "" if value is None else as_text(str(value))
