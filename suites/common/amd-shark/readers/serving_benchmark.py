"""Reports of a server under load, in the form of shortfin's offline benchmark: one for each concurrency."""

import math

from msgspec import Struct, field

from rigrun.reader import NoResultsError, Output, Reading, documents


class Options(Struct, frozen=True):
    files: str = "*.json"


class _Result(Struct):
    rate: float | None = field(default=None, name="Requests per second")
    latencies: dict[str, float] = field(default_factory=dict, name="Latencies")


class _Report(Struct):
    workers_offline: int
    benchmark_results: list[_Result]


def read(output: Output, options: Options) -> Reading:
    metrics: dict[str, float] = {}
    for report in documents(output, options.files, _Report):
        results, workers = report.benchmark_results, report.workers_offline
        rate = next((result.rate for result in results if result.rate), 0)
        latency = next((result.latencies.get("mean", 0) for result in results if result.latencies), 0)
        if not (0 < rate < math.inf and 0 < latency < math.inf):
            raise NoResultsError(f"the report for a concurrency of {workers} lacks a rate or a latency")
        metrics |= {f"requests_per_s_at_{workers}": rate, f"latency_s_at_{workers}": latency}
    return Reading(metrics=metrics)
