"""Checks what a suite's reader returned, before it reaches the journal."""

import math
from typing import Any

import msgspec

from rigrun.errors import UserError
from rigrun.judge.readers._reading import Reading
from rigrun.node.evidence.logs import shown
from rigrun.results import Curve, Problem, Reason


def validated(reading: object) -> Reading:
    """A copy made of plain values. A metric that is not finite becomes a problem."""
    from rigrun.judge.junit import Case

    if not isinstance(reading, Reading):
        raise UserError(f"read() returned {type(reading).__name__}, not a Reading.")
    problem = _as("problem", reading.problem, Problem | None)
    if problem and problem.reason == Reason.TESTS:  # --min-rate would excuse it, and find no failed test to count
        raise UserError("read() must give failed tests as cases, not as a problem.")
    finite = {name: value for name, value in reading.metrics.items() if math.isfinite(value)}
    if not problem and (others := reading.metrics.keys() - finite.keys()):
        problem = Problem(Reason.NAN, shown(f"the metric {min(others)!a} is not a finite number"))
    if not problem and reading.cases is not None and not reading.cases:
        problem = Problem(Reason.NO_RESULTS, "its reader found no test")
    return Reading(
        metrics=_as("metrics", finite, dict[str, float]),
        curves=_as("curves", reading.curves, dict[str, Curve]),
        cases=_as("cases", reading.cases, tuple[Case, ...] | None),
        problem=problem,
    )


def _as(field: str, value: object, form: Any) -> Any:
    try:
        return msgspec.json.decode(msgspec.json.encode(value, enc_hook=float), type=form)  # float: NumPy's numbers
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise UserError(f"read() returned unusable {field}: {error}") from None
