"""The log of DIPU's ci_run_one_iter.py, as a case for each model. It runs several at once, until one fails."""

import re
from collections import Counter

from rigrun.reader import Case, Output, Problem, Reading, Reason, lines_with, shown

_CLASS = "one-iter"
_MARKS = (b"chosen model num: ", b" - INFO: model:", b" - INFO: The running time of ", b" - ERROR: Error: ")
_EVENT = re.compile(
    r"chosen model num: (?P<planned>\d{1,9})"
    r"| - INFO: model:(?P<began>\S+)"
    r"| - INFO: The running time of (?P<passed>\S+) :(?P<h>\d{1,9}) hours (?P<m>\d\d?) mins (?P<s>\d\d?) secs"
    r"| - ERROR: Error: (?P<error>.*)"
)


def read(output: Output, options: object) -> Reading:
    planned, error = 0, ""
    running: Counter[str] = Counter()
    cases = []
    for event in filter(None, map(_EVENT.search, lines_with(output.log, _MARKS))):
        if event["planned"]:
            planned += int(event["planned"])
        elif event["began"]:
            running[event["began"]] += 1
        elif event["passed"]:
            running[event["passed"]] -= 1
            seconds = 3600 * int(event["h"]) + 60 * int(event["m"]) + int(event["s"])
            cases.append(Case(event["passed"], _CLASS, seconds=seconds))
        else:
            error = error or event["error"]
    unfinished = list(running.elements())
    # The command that trains names its model. The one that compares does not.
    failed = [model for model in unfinished if error and (f"/{model}" in error or len(unfinished) == 1)]
    judged = len(cases) + len(failed)
    cases += (
        Case(model, _CLASS, "failed", shown(error), error)
        if model in failed
        else Case(model, _CLASS, "errored", "it began, but the log does not say how it ended", error)
        for model in unfinished
    )
    return Reading(cases=tuple(cases), problem=_problem(planned, len(cases), judged))


def _problem(planned: int, began: int, judged: int) -> Problem | None:
    if not planned or not began:
        return Problem(Reason.NO_RESULTS, "its log shows no model")
    if judged < max(planned, began):
        message = f"of {planned} models, {began - judged} have no result and {max(0, planned - began)} never began"
        return Problem(Reason.INCOMPLETE, message)
    return None
