"""Primus' benchmark layout in a run's folder: `<date>/<GPU>/<framework>/<model>.log`, and `summary.csv`."""

import csv
import shutil
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from rigrun.publish.layout import hardware_folder
from rigrun.results import JobResult, Run

# Column: metric, and its decimals.
FIGURES = {
    "Tokens/s/GPU": ("tokens_per_s", 1),
    "Step Time (s)": ("step_s", 3),
    "Mem Usage": ("mem_gib", 2),
    "TFLOP/s/GPU": ("tflops", 2),
}
COLUMNS = ["date", "GPU", "Framework", "Model", *FIGURES, "status"]


def finish(folder: Path, run: Run, jobs: Iterable[JobResult]) -> None:
    """A case is a job that is named after its framework and has MODEL in its matrix."""
    date = datetime.fromtimestamp(run.started, UTC).strftime("%Y%m%d")
    rows = []
    for job in jobs:
        if "MODEL" not in job.matrix:
            continue
        gpu, framework, model = hardware_folder(job), job.name.partition("[")[0], job.matrix["MODEL"]
        rows.append([date, gpu, framework, model, *_figures(job), job.status])
        if job.log and (folder / job.log).exists():
            copy = folder / date / gpu / framework / f"{model}.log"
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / job.log, copy)
    _update_summary(folder / "summary.csv", rows)


def _figures(job: JobResult) -> list[str]:
    """Those of a case that did not pass stay out, so that no chart takes them for a measurement."""
    metrics = job.metrics if job.status == "passed" else {}
    return [str(round(metrics[name], decimals)) if name in metrics else "" for name, decimals in FIGURES.values()]


def _update_summary(path: Path, rows: list[list[str]]) -> None:
    """Both Primus suites may be in one run, so the other's rows stay."""
    earlier = list(csv.reader(path.read_text().splitlines()))[1:] if path.exists() else []
    by_case = {(row[2], row[3]): row for row in earlier + rows}
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *sorted(by_case.values())])
