"""Numbers that a log states in its own words, each found by a regular expression. The last match counts."""

import contextlib
import math
import re
from collections import deque
from typing import Annotated

from msgspec import Meta, Struct

from rigrun.judge.readers._outputs import check_pattern, end_of
from rigrun.judge.readers._reading import NoResultsError, Output, Reading


class Options(Struct, frozen=True):
    find: Annotated[dict[str, str], Meta(min_length=1)]  # by metric; the pattern's one group is the number

    def __post_init__(self) -> None:
        for pattern in self.find.values():
            check_pattern(pattern, groups=1)


def read(output: Output, options: Options) -> Reading:
    log = end_of(output.log)
    return Reading(metrics={name: _last_number(pattern, log) for name, pattern in options.find.items()})


def _last_number(pattern: str, log: str) -> float:
    """A pattern for digits passes over a later `nan`, so that is looked for after the same words."""
    for last in deque(re.finditer(pattern, log, re.MULTILINE), 1):
        words = log[last.start() : last.start(1)].strip()
        has_diverged = words and re.search(rf"{re.escape(words)}\s*[-+]?(?i:nan|inf)\b", log[last.end() :])
        with contextlib.suppress(TypeError, ValueError):
            if math.isfinite(number := float(last[1])) and not has_diverged:
                return number
    raise NoResultsError(f"its log ends with no finite number at '{pattern}'")
