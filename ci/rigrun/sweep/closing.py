"""The `finish` of a suite that runs rows."""

from collections.abc import Iterable
from pathlib import Path

from rigrun.results import JobResult, Run
from rigrun.sweep.outputs import read_outputs
from rigrun.sweep.tables import write_tables


def finish(folder: Path, run: Run, jobs: Iterable[JobResult]) -> None:
    """A point whose requests all completed is a measurement, even if another part of its job failed."""
    results, scores = [], []
    for files in (job.files for job in jobs if job.files):
        outputs = read_outputs(folder / files)
        results += [point.result for _, point in outputs.points if point.result]
        scores += [score | {"source": f"{files}/eval/{score['source']}"} for score in outputs.scores]
    write_tables(folder, results, scores, rehearsal=run.rehearsal)
