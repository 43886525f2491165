"""Turns the generator's rows into jobs. Rows that differ only in concurrency share a job, and so a server."""

import json
from pathlib import Path
from typing import Any

from rigrun.errors import UserError
from rigrun.judge.readers.inferencex import judged_by
from rigrun.load.code import Context
from rigrun.sweep.closing import finish
from rigrun.sweep.environment import result_name
from rigrun.sweep.matrix import generate, here_or_in
from rigrun.sweep.rows import Row

__all__ = ["finish", "jobs"]

HERE = Path(__file__).parent
EVERYTHING = ["full-sweep", "--config-files", str(HERE / "config.yaml")]
FREE_KEYS = ("isl", "osl", "conc", "max-model-len", "exp-name", "run-eval")  # the others describe the server
CONTEXT = 8192  # tokens
MIN_SCORE = 0.75


def jobs(arguments: list[str], context: Context) -> dict[str, Any]:
    find = here_or_in(lambda: HERE)
    own = generate(EVERYTHING, find)
    groups: dict[str, dict[int, Row]] = {}
    for row in generate(arguments, find) if arguments else own:
        _check(row, own[0])
        groups.setdefault(f"serve-{row['exp-name']}", {})[row["conc"]] = row
    return {name: _job([rows[conc] for conc in sorted(rows)]) for name, rows in groups.items()}


def _check(row: Row, own: Row) -> None:
    for key, value in own.items():
        if key not in FREE_KEYS and row.get(key) != value:
            raise UserError(
                f"the rehearsal serves only {key} {value}, but {row['exp-name']} has {row.get(key, 'none')}. "
                f"Start from {HERE / 'config.yaml'}, or leave out --rehearse."
            )
    if row["max-model-len"] > CONTEXT:
        raise UserError(f"{row['exp-name']} needs {row['max-model-len']} tokens, but {row['model']} holds {CONTEXT}.")


def _job(rows: list[Row]) -> dict[str, Any]:
    busiest = rows[-1]
    busiest["run-eval"] = True  # the generator marks only 1k8k rows, which this model's context cannot hold
    return {
        "needs": "fetch-model",
        "exclusive": True,
        "ports": "PORT",
        "env": {
            "ROWS": json.dumps(rows),
            "RESULT_FILENAMES": "\n".join(result_name(row, row["runner"]) for row in rows),
            "CONC": busiest["conc"],
            "MAX_MODEL_LEN": busiest["max-model-len"],
            "OMP_NUM_THREADS": 1,  # leaves a core to the load generator
            "HF_HOME": "huggingface",  # in the job's own folder
            "HF_HUB_OFFLINE": 1,
            "no_proxy": "127.0.0.1",
        },
        "service": {"run": 'bash "$SUITE_DIR/serve.sh"', "ready": ': <"/dev/tcp/127.0.0.1/$PORT"', "timeout": "5m"},
        "run": 'python "$SUITE_DIR/benchmark.py"\nbash "$SUITE_DIR/eval/run.sh"',
        "timeout": "30m",
        **judged_by(rows, min_score=MIN_SCORE),
    }
