"""The last `{"perplexities": [...]}` object in a log, which has a value for each prompt."""

import math
import re
from statistics import fmean
from typing import Annotated

from msgspec import Meta, Struct

from rigrun.reader import NoResultsError, Output, Problem, Reading, Reason, decode, documents, end_of

_OBJECT = re.compile(r'\{\s*"perplexities":[^{}]*\}')
_MOST_LINES = 15


class Options(Struct, frozen=True):
    baseline: str = ""  # a file under $JOB_DIR with such an object, whose first values are those of the same prompts
    tolerance: Annotated[float, Meta(ge=0)] = 0.01  # for each prompt, as a share of its baseline


class _Scores(Struct):
    perplexities: Annotated[list[float], Meta(min_length=1)]


def read(output: Output, options: Options) -> Reading:
    if not (found := _OBJECT.findall(end_of(output.log))):
        raise NoResultsError("its log holds no perplexities")
    values = decode(found[-1], _Scores, "the last list of perplexities")[0].perplexities
    if not all(0 < value < math.inf for value in values):
        return Reading(problem=Problem(Reason.NAN, "a prompt's perplexity is not a finite, positive number"))
    metrics = {"perplexity": fmean(values), "prompts": len(values)}
    if not options.baseline:
        return Reading(metrics=metrics)
    baseline = next(documents(output, options.baseline, _Scores)).perplexities
    return Reading(metrics=metrics, problem=_compare(values, baseline, options.tolerance))


def _compare(values: list[float], baseline: list[float], tolerance: float) -> Problem | None:
    if len(baseline) < len(values):
        return Problem(Reason.NO_RESULTS, f"the baseline has {len(baseline)} values for {len(values)} prompts")
    off = [
        f"prompt {number}: {value:g}, but the baseline is {expected:g}"
        for number, (value, expected) in enumerate(zip(values, baseline, strict=False), 1)
        if not abs(value - expected) <= tolerance * expected < math.inf
    ]
    message = f"{len(off)} of {len(values)} perplexities are more than {100 * tolerance:g}% from their baseline"
    return Problem(Reason.THRESHOLD, message, tuple(off[:_MOST_LINES])) if off else None
