"""The closing files of a sweep: all results and scores, as JSON and as Markdown tables."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rigrun.markdown import as_text
from rigrun.results import JobResult, Run

from .readers._points import ResultError, read_json
from .readers._process import SCORES
from .readers._rows import SIDES
from .readers.inferencex import RESULTS, figures_of

Record = dict[str, Any]
_SETUP = {"Served model": "model", "Hardware": "hw", "Framework": "framework", "Precision": "precision"}
_WORKLOAD = {
    "Model": "infmax_model_prefix",
    **_SETUP,
    "Spec decoding": "spec_decoding",
    "Scenario": "scenario_type",
    "KV offloading": "kv_offloading",
    "ISL": "isl",
    "OSL": "osl",
}
_PARALLELISM = {"TP": "tp", "PP": "pp", "EP": "ep", "DP attention": "dp_attention"}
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
_ORDER = (
    *("is_multinode", "infmax_model_prefix", "model_prefix", "hw", "framework", "precision", "isl", "osl"),
    *("tp", "ep", "prefill_tp", "prefill_ep", "decode_tp", "decode_ep", "conc"),
)


def finish(folder: Path, run: Run, jobs: Iterable[JobResult]) -> None:
    """A point whose requests all completed is a measurement, even if another part of its job failed."""
    results, scores = [], []
    for files in (job.files for job in jobs if job.files):
        results += _records(folder / files / RESULTS)
        scores += [it | {"source": f"{files}/{it.get('source')}"} for it in _records(folder / files / SCORES)]
    for name, records in ((RESULTS, results), (SCORES, scores)):
        records.sort(key=_sort_key)
        (folder / name).write_text(json.dumps(records, indent=2) + "\n")
    (folder / "sweep.md").write_text(_markdown(results, scores, run.rehearsal), encoding="utf-8", errors="replace")


def _records(file: Path) -> list[Record]:
    """A job that left none has failed for that already."""
    try:
        return read_json(file, list[Record])
    except ResultError:
        return []


def _sort_key(record: Record) -> list[tuple[float, str]]:
    return [(it, "") if isinstance(it, int | float) else (0, str(it)) for it in map(record.get, _ORDER)]


def _markdown(results: Sequence[Record], scores: Sequence[Record], rehearsal: bool) -> str:
    shown = [it | {name.removesuffix("_s"): value for name, value in figures_of(it).items()} for it in results]
    single, multi = ([it for it in shown if bool(it.get("is_multinode")) == kind] for kind in (False, True))
    tables = [
        _table("Single-node results", _WORKLOAD | _PARALLELISM | _FIGURES, single),
        _table("Multi-node results", _WORKLOAD | _SIDES | _FIGURES, multi),
        _table("Evals", _SCORES, scores),
    ]
    warning = "> This is a rehearsal on a CPU. Its figures say nothing about an accelerator.\n\n" * rehearsal
    return warning + ("\n".join(filter(None, tables)) or "No result passed.\n")


def _table(title: str, columns: dict[str, str], records: Sequence[Record]) -> str:
    columns = {heading: key for heading, key in columns.items() if any(key in record for record in records)}
    cells = [[_cell(record.get(key), heading) for heading, key in columns.items()] for record in records]
    lines = [f"| {' | '.join(row)} |\n" for row in (columns, ["---"] * len(columns), *cells)]
    return f"## {title}\n\n{''.join(lines)}" if records else ""


def _cell(value: object, heading: str) -> str:
    if isinstance(value, float):
        return f"{value * 1000 if heading.endswith('(ms)') else value:.4f}"
    return "" if value is None else as_text(str(value))
