"""The rehearsal's own rows. They differ only in concurrency, so they share a job and its server."""

import json
from argparse import ArgumentError, ArgumentParser
from typing import Any

from rigrun.errors import UserError
from rigrun.load.values import positive

from .readers import inferencex

SERVER = {
    "image": "none",
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "model-prefix": "smollm2-135m",
    "precision": "fp32",
    "framework": "transformers",
    "runner": "cpu",
}
CONTEXT = 8192  # tokens
CHAT_TOKENS = 200  # room for the eval's prompts
MIN_SCORE = 0.75


def rehearsal_jobs(arguments: list[str]) -> dict[str, Any]:
    isl, osl, concurrencies = _parse(arguments)
    if (length := isl + osl + CHAT_TOKENS) > CONTEXT:
        raise UserError(f"these lengths need {length} tokens, but {SERVER['model']} holds {CONTEXT}.")
    busiest = concurrencies[-1]
    rows = [SERVER | {"isl": isl, "osl": osl, "conc": conc, "run-eval": conc == busiest} for conc in concurrencies]
    job = {
        "needs": "fetch-model",
        "exclusive": True,
        "ports": "PORT",
        "env": {
            "ROWS": json.dumps(rows),
            "CONC": busiest,
            "MAX_MODEL_LEN": length,
            "OMP_NUM_THREADS": 1,  # leaves a core to the load generator
            "HF_HOME": "huggingface",  # in the job's own folder
            "HF_HUB_OFFLINE": 1,
            "no_proxy": "127.0.0.1",
        },
        "service": {"run": 'bash "$SUITE_DIR/serve.sh"', "ready": ': <"/dev/tcp/127.0.0.1/$PORT"', "timeout": "5m"},
        "run": 'python "$SUITE_DIR/benchmark.py"\nbash "$SUITE_DIR/eval/run.sh"',
        "timeout": "30m",
        "reader": inferencex.__file__,
        "metrics": inferencex.declared_metrics(rows, MIN_SCORE),
    }
    return {f"serve-{SERVER['model-prefix']}_{isl}_{osl}": job}


def _parse(arguments: list[str]) -> tuple[int, int, list[int]]:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--isl", type=positive, default=32)
    parser.add_argument("--osl", type=positive, default=16)
    parser.add_argument("--conc", type=positive, nargs="+", default=[1, 2, 4])
    try:
        options, unknown = parser.parse_known_args(arguments)
    except ArgumentError as error:
        raise UserError(f"{error}.") from None
    if unknown:
        raise UserError(f"the rehearsal lists its own rows, and takes --conc, --isl and --osl, not '{unknown[0]}'.")
    if options.osl < 2:
        raise UserError("--osl must be 2 or more, to give a time between tokens.")
    return options.isl, options.osl, sorted(set(options.conc))
