"""The names of work folders. All have one length, so that a copy's paths can be rewritten in place."""

from __future__ import annotations

LENGTH = 48  # of the part of a path that tells it from others: builds/KEY/NAME, or runs/ID/work/NAME
# An optimiser copies a string in pieces of 16 bytes, and the last may overlap. With "/tree", this fills that one.
ENDING = ".rigrun-job"


def place_of(work: str) -> str:
    return work[-LENGTH - len(ENDING) : -len(ENDING)]


def with_place(work: str, end: str) -> str:
    """The work folder whose place ends otherwise."""
    return work[: -len(end) - len(ENDING)] + end + ENDING
