"""Google Benchmark's JSON, as iree-benchmark-module and others write it: the mean real time of each benchmark."""

import math
import re
from collections import defaultdict
from statistics import fmean
from typing import Any, Literal

from msgspec import Struct

from rigrun.judge.readers._outputs import documents
from rigrun.judge.readers._reading import NoResultsError, Output, Reading

_MS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}
_NOT_THE_NAME = re.compile(r"^BM_|/(?:process|real|manual)_time\b")


class Options(Struct, frozen=True):
    files: str = "*.json"
    context: tuple[str, ...] = ()  # keys of a file's `context` that tell runs of one benchmark apart


class _Row(Struct):
    run_name: str
    aggregate_name: str = ""
    real_time: float = math.nan
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_message: str = ""


class _Document(Struct):
    context: dict[str, Any]
    benchmarks: list[_Row]


def read(output: Output, options: Options) -> Reading:
    metrics: dict[str, float] = {}
    for document in documents(output, options.files, _Document):
        label = "".join(f"_{key.lower()}_{document.context[key]}" for key in options.context if key in document.context)
        for run, time in _mean_times(document.benchmarks).items():
            name = re.sub(r"\W+", "_", f"{_NOT_THE_NAME.sub('', run)}{label}_ms")
            if name in metrics:
                raise NoResultsError(f"two results are called {name}; tell them apart with the option 'context'")
            metrics[name] = time
    return Reading(metrics=metrics)


def _mean_times(rows: list[_Row]) -> dict[str, float]:
    """A `mean` row is that of the plain ones, so it changes nothing where both exist. The `cv` row is no time."""
    times = defaultdict(list)
    for row in (row for row in rows if row.aggregate_name in ("", "mean")):
        if row.error_message or not 0 < row.real_time < math.inf:
            raise NoResultsError(f"{row.run_name} has no time: {row.error_message or row.real_time}")
        times[row.run_name].append(row.real_time * _MS[row.time_unit])
    if not times:
        raise NoResultsError("a file of results holds no benchmark")
    return {run: fmean(values) for run, values in times.items()}
