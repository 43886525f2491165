"""All that a suite's own reader needs. docs/readers.md describes it."""

from rigrun.judge.junit import Case
from rigrun.judge.readers._outputs import check_pattern, decode, documents, end_of
from rigrun.judge.readers._reading import NoResultsError, Output, Reading
from rigrun.node.evidence.logs import lines_with, shown
from rigrun.results import Curve, Problem, Reason

__all__ = [
    "Case",
    "Curve",
    "NoResultsError",
    "Output",
    "Problem",
    "Reading",
    "Reason",
    "check_pattern",
    "decode",
    "documents",
    "end_of",
    "lines_with",
    "shown",
]
