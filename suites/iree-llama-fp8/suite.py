"""The serving jobs, and the workflow's closing files: `version.txt` and `consolidated_*.json`."""

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn

import yaml

from rigrun.errors import UserError
from rigrun.load.code import Context
from rigrun.results import JobResult, Run

# Mode: input tokens, output tokens, and its ISO weekday.
MODES = {"chat": (1024, 1024, 1), "reasoning": (1024, 4096, 3), "summary": (4096, 1024, 5)}
CONCURRENCIES = (4, 8, 16, 32, 64, 128, 256)
# A folder of results under $JOB_DIR: the file that they are merged into.
MERGED = {"benchmark_module": "consolidated_benchmark.json"} | {m: f"consolidated_{m}_serving.json" for m in MODES}
PACKAGES = re.compile(r"iree|amdshark|shortfin|torch|wave")
HERE = Path(__file__).parent


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. iree-llama-fp8 adds one option: --offline {'|'.join(MODES)}|all|today")


def jobs(arguments: list[str], context: Context) -> dict[str, Any]:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--offline", action="append", default=[], choices=[*MODES, "all", "today"])
    asked = parser.parse_args(arguments).offline
    if context.rehearsal:
        if asked:
            raise UserError("the rehearsal of iree-llama-fp8 has no offline serving: leave out --offline.")
        return {}
    today = datetime.now(UTC).isoweekday() if "today" in asked else None
    modes = [mode for mode, (*_, day) in MODES.items() if mode in asked or "all" in asked or day == today]
    serving: dict[str, Any] = yaml.safe_load((HERE / "serving.yaml").read_text())
    if _is_serving_off(context):
        serving["skip"] = "this commit of amd-shark has switched shortfin off in its workflow"
    return {"serving": serving} | {f"offline-{mode}": _offline(serving, mode) for mode in modes}


def _is_serving_off(context: Context) -> bool:
    workflow = yaml.safe_load((HERE / "suite.yaml").read_text())["env"]["WORKFLOW"]
    try:
        steps = (context.source("amd-shark") / workflow).read_text()
    except (UserError, FileNotFoundError):  # a plan needs no network, and a run reports either when it gets there
        return False
    return not re.search(r"^[^#\n]*run_serving\.sh", steps, re.MULTILINE)


def _offline(serving: dict[str, Any], mode: str) -> dict[str, Any]:
    tokens_in, tokens_out, _ = MODES[mode]
    figures = {"requests_per_s": "higher", "latency_s": "lower"}
    return serving | {
        "run": 'python "$SUITE_DIR/load.py" "http://127.0.0.1:$PORT" "$INPUT" "$OUTPUT" "$JOB_DIR/$MODE" $WORKERS',
        "env": {"MODE": mode, "INPUT": tokens_in, "OUTPUT": tokens_out, "WORKERS": " ".join(map(str, CONCURRENCIES))},
        "exclusive": True,
        "timeout": "4h",
        "reader": {"name": "../common/amd-shark/readers/serving_benchmark.py", "files": f"{mode}/*.json"},
        "metrics": {f"{name}_at_{n}": {"better": better} for n in CONCURRENCIES for name, better in figures.items()},
    }


def finish(folder: Path, run: Run, jobs: Sequence[JobResult]) -> None:
    """Results are found by their folder, whichever job left them, so the rehearsal uses this too."""
    (folder / "version.txt").write_text("".join(f"{line}\n" for line in _versions(folder, run, jobs)))
    measured = [folder / job.files for job in jobs if job.files and job.metrics]  # so its reader could read them all
    for results, name in MERGED.items():
        (folder / name).unlink(missing_ok=True)  # that of an earlier attempt
        if files := sorted(file for place in measured for file in place.glob(f"{results}/*.json")):
            (folder / name).write_text(json.dumps([json.loads(file.read_bytes()) for file in files], indent=2))


def _versions(folder: Path, run: Run, jobs: Sequence[JobResult]) -> Iterator[str]:
    suite = jobs[0].suite
    for job in jobs:
        packages = run.provenance.packages.get(f"{suite}/{job.name}", {})
        note = "" if job.name == "venv" else f"  # {job.name}"
        yield from (f"{name}=={version}{note}" for name, version in packages.items() if PACKAGES.search(name))
        if job.files and (rocm := folder / job.files / "rocm-version").exists():
            yield f"ROCm {rocm.read_text().strip()}"
    for source in sorted(
        (it for it in run.provenance.sources if it.suite == suite and it.commit), key=lambda it: it.name
    ):
        yield f"{source.name.upper()} {source.commit}{' with local changes' * bool(source.changes)}"
