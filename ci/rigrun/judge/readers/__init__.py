"""Readers turn a job's output into metrics, test cases and a verdict.

A reader is a module with `read(output, options) -> Reading` and perhaps an `Options` struct: one of this package, or a
file of a suite, which imports `rigrun.reader`.
"""

import math
from collections import Counter
from contextlib import nullcontext
from typing import Any

from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.judge.readers._apart import import_limit, read_apart
from rigrun.judge.readers._find import code_digest, find_reader
from rigrun.judge.readers._reading import Output, Reading
from rigrun.load.suite import JobSpec, Suite
from rigrun.node.evidence.logs import shown
from rigrun.results import Problem, Reason

__all__ = ["Output", "Reading", "find_reader", "has_own_reader", "read_output", "with_checked_readers"]

_DIGEST = "code digest"  # no option can have this name
_SECONDS = 600  # for a suite's own reader
_VAGUE = (Reason.NO_RESULTS, Reason.INCOMPLETE)


def with_checked_readers(suite: Suite) -> Suite:
    """Refuses mistakes, and adds a digest of each reader's code to its job, so that an edit changes the job's key."""
    jobs = {}
    for name, spec in suite.spec.jobs.items():
        try:
            with import_limit(spec.reader_timeout or _SECONDS) if has_own_reader(spec) else nullcontext():
                entries = tuple(map(_checked, spec.readers))
        except UserError as error:
            raise UserError(f"{suite.file}: jobs.{name}.reader: {error}") from None
        jobs[name] = spec if entries == spec.readers else replace(spec, reader=entries)
    return replace(suite, spec=replace(suite.spec, jobs=jobs))


def has_own_reader(spec: JobSpec) -> bool:
    return any(map(_is_own, spec.readers))


def _is_own(entry: dict[str, Any]) -> bool:
    return bool(entry["name"].startswith("/"))


def read_output(spec: JobSpec, output: Output, patience: float = math.inf) -> Reading:
    """What all the job's readers make of its output. A reader that breaks costs its job, not the run."""
    seconds = min(spec.reader_timeout or _SECONDS, patience)
    readings = [_read(entry, output, seconds) for entry in spec.readers]
    return readings[0] if len(readings) == 1 else _merge(readings)


def _checked(entry: dict[str, Any]) -> dict[str, Any]:
    find_reader(entry["name"], _options(entry))
    return entry | {_DIGEST: digest} if (digest := code_digest(entry["name"])) else entry


def _options(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in ("name", _DIGEST)}


def _read(entry: dict[str, Any], output: Output, seconds: float) -> Reading:
    try:
        if _is_own(entry):
            return read_apart(entry["name"], _options(entry), output, seconds)
        return find_reader(entry["name"], _options(entry))(output)
    except UserError as error:
        message = str(error).encode(errors="replace").decode()
        return Reading(problem=Problem(Reason.NO_RESULTS, shown(f"its output could not be read: {message}")))


def _merge(readings: list[Reading]) -> Reading:
    problems = [reading.problem for reading in readings if reading.problem]
    names = Counter(("metric", name) for reading in readings for name in reading.metrics)
    names.update(("curve", name) for reading in readings for name in reading.curves)
    if clashes := [f"the {kind} {name}" for (kind, name), count in names.items() if count > 1]:
        problems.append(Problem(Reason.NO_RESULTS, shown(f"more than one reader reports {', '.join(clashes)}")))
    problems.sort(key=lambda problem: problem.reason in _VAGUE)
    message = "; ".join(dict.fromkeys(problem.message for problem in problems))
    return Reading(
        metrics={name: value for it in readings for name, value in it.metrics.items() if names["metric", name] == 1},
        curves={name: curve for it in readings for name, curve in it.curves.items() if names["curve", name] == 1},
        cases=tuple(case for reading in readings for case in reading.cases or ()),
        problem=replace(problems[0], message=message) if problems else None,
    )
