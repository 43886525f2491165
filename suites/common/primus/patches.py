"""Primus logs a patch that failed and trains on without it, so the case would time other code than its config names."""

from itertools import islice

from rigrun.reader import Output, Problem, Reading, Reason, lines_with, shown

FAILED = "[Patch] ✗ Patch ".encode()


def read(output: Output, options: object) -> Reading:
    if lines := tuple(map(shown, islice(lines_with(output.log, [FAILED]), 5))):
        return Reading(problem=Problem(Reason.INCOMPLETE, "a patch of Primus failed, so it ran without that", lines))
    return Reading()
