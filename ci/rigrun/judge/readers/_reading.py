"""What a reader is given, and what it returns."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from rigrun.results import Curve, Problem

if TYPE_CHECKING:  # most runs never load lxml before their report
    from rigrun.judge.junit import Case


class Output(Struct, frozen=True):
    log: Path
    files: Path  # the job's $JOB_DIR


class Reading(Struct, frozen=True, kw_only=True):
    metrics: dict[str, float] = {}
    curves: dict[str, Curve] = {}
    cases: tuple["Case", ...] = ()
    problem: Problem | None = None


class NoResultsError(Exception):
    """There is nothing to judge. Its text says why."""


Reader = Callable[[Output], Reading]
