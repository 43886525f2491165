"""What a reader is given, and what it returns."""

import os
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
    stale: dict[str, str] = {}  # those of its files that copy one which the job's tree came with

    def why_stale(self, file: Path) -> str | None:
        origin = self.stale.get(os.path.relpath(file, self.files))
        return origin and f"{file.name} is stale: it is a copy of {origin!a}, which the job's tree came with"


class Reading(Struct, frozen=True, kw_only=True):
    metrics: dict[str, float] = {}
    curves: dict[str, Curve] = {}
    cases: tuple["Case", ...] | None = None  # None: it looks for no tests
    problem: Problem | None = None


class NoResultsError(Exception):
    """There is nothing to judge. Its text says why."""


Reader = Callable[[Output], Reading]
