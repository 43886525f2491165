"""Calls the tree's result scripts in a job's folder, as upstream's workflows do."""

import re
from pathlib import Path

from rigrun.reader import Reason

from ._points import ResultError
from ._rows import Row, concurrencies, is_agentic, is_multi_node
from ._scripts import ScriptError, run_script

SCORES = "agg_eval_all.json"
_VALIDATE_SCORES = "utils/evals/validate_scores.py"
_VALIDATE_REPLAY = "utils/agentic/validation/validate_agentic_result.py"


def process_result(tree: Path, env: dict[str, str], row: Row, raw: Path) -> None:
    """Writes agg_NAME.json beside NAME.json. An agentic script has processed its result already."""
    folder = raw.parent
    if not is_agentic(row):
        env = env | {"RESULT_FILENAME": raw.stem} | (_multi_node_variables(raw) if is_multi_node(row) else {})
        _run(Reason.NO_RESULTS, tree, "utils/process_result.py", cwd=folder, env=env)
    elif not is_multi_node(row) and (limit := env.get("AIPERF_FAILED_REQUEST_THRESHOLD")):
        words = ("results/aiperf_artifacts", "--failed-request-threshold", limit)
        _run(Reason.INCOMPLETE, tree, _VALIDATE_REPLAY, *words, cwd=folder, env=env)


def collect_scores(tree: Path, folder: Path) -> None:
    """Writes SCORES, from eval/."""
    _run(Reason.NO_RESULTS, tree, "utils/collect_eval_results.py", "eval", "all", cwd=folder, env={})


def validate_scores(tree: Path, env: dict[str, str], row: Row, folder: Path) -> None:
    """Applies the tree's own floors, if it has any."""
    if (tree / _VALIDATE_SCORES).exists():
        expected = env.get("EVAL_CONC") or str(max(concurrencies(row)))
        batched = is_multi_node(row) and "--expected-concs" in (tree / _VALIDATE_SCORES).read_text()
        words = ("--expected-concs", expected) if batched else ()
        _run(Reason.THRESHOLD, tree, _VALIDATE_SCORES, *words, cwd=folder / "eval", env=env)


def _multi_node_variables(raw: Path) -> dict[str, str]:
    if not (gpus := re.search(r"_gpus_(\d+)(?:_ctx_(\d+)_gen_(\d+))?", raw.name)):
        raise ResultError(Reason.NO_RESULTS, f"the name of {raw.name} does not count its GPUs")
    stamp = raw.with_name("power-producer-sha.txt")
    power = {"POWER_PRODUCER_SHA": stamp.read_text().strip()} if stamp.exists() else {}
    return {"PREFILL_GPUS": gpus[2] or gpus[1], "DECODE_GPUS": gpus[3] or "0", **power}


def _run(reason: Reason, tree: Path, script: str, *words: str, cwd: Path, env: dict[str, str]) -> None:
    try:
        run_script(tree, script, *words, cwd=cwd, env=env)
    except ScriptError as error:
        raise ResultError(reason, str(error)) from None
