"""Metrics that a job writes itself: `{name: number}` in $JOB_DIR/metrics.json."""

import json
import math

from msgspec import Struct

from rigrun.judge.readers import Output, Reading
from rigrun.node.evidence.logs import shown
from rigrun.results import Problem, Reason

FILE = "metrics.json"
MOST_BYTES = 10 << 20


class Options(Struct, frozen=True):
    pass


def read(output: Output, options: Options) -> Reading:
    path = output.files / FILE
    if not path.is_file():
        return _unusable("was not written")
    if stale := output.why_stale(path):
        return Reading(problem=Problem(Reason.NO_RESULTS, shown(stale)))
    if path.stat().st_size > MOST_BYTES:
        return _unusable(f"is larger than {MOST_BYTES >> 20} MiB")
    try:
        # Unlike msgspec, json takes a BOM, UTF-16, and the NaN that Python programs write.
        values = json.loads(path.read_bytes(), parse_int=float, object_pairs_hook=_without_repeats)
    except (OSError, ValueError, RecursionError) as error:
        return _unusable(f"cannot be read: {error}")
    if not isinstance(values, dict) or not values:
        return _unusable('holds no metrics; it should look like {"tokens_per_s": 1234.5}')
    return _judge(values)


def _judge(values: dict[str, object]) -> Reading:
    metrics = {name: value for name, value in values.items() if isinstance(value, float) and math.isfinite(value)}
    for name, value in values.items():
        if name not in metrics:
            reason = Reason.NAN if isinstance(value, float) else Reason.NO_RESULTS
            message = shown(f"in $JOB_DIR/{FILE}, {name!r} is not a finite number: {json.dumps(value)}")
            return Reading(metrics=metrics, problem=Problem(reason, message))
    return Reading(metrics=metrics)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    values: dict[str, object] = {}
    for name, value in pairs:
        if name in values or not name.isprintable():
            raise ValueError(f"the name {name!r} is repeated or not printable")
        values[name] = value
    return values


def _unusable(fault: str) -> Reading:
    return Reading(problem=Problem(Reason.NO_RESULTS, shown(f"$JOB_DIR/{FILE} {fault}")))
