"""What the runner hands over: each job as it would be launched, with blanks for what only an earlier job can tell."""

from __future__ import annotations

import json
import re
from typing import Collection, Mapping, NamedTuple, Sequence

from rigrun.node.job import Run
from rigrun.node.messages import decode, encode
from rigrun.node.record import Record
from rigrun.node.schedule import Capacity, Demand
from rigrun.node.tracking import Watch

_MARK = "\0"  # no command, variable or path can hold it


class Expected(NamedTuple):
    """Of a job's results."""

    junit: Sequence[str]
    has_plugin: bool
    shards: Sequence[str]  # all of the job's, or else the job itself
    least_tests: float  # of those together


class Task(NamedTuple):
    id: str
    demand: Demand
    given: Sequence[str]  # the needs whose trees and files it gets
    counted: Mapping[str, Sequence[str]]  # by blank: the needs whose failures it counts
    number: int  # of its first attempt
    direct: Watch | None
    batch: Watch | None  # with both, it is queued unless its work is found done
    retries: Mapping[str, Sequence[int]]  # by reason: before it had devices or a node, and after
    ends_run: bool  # if it does not pass
    expected: Expected | None  # None if only the judge can read its results
    may_be_excused: bool  # if it fails
    has_effects: bool  # it is run for what it does, and not for its results, so it cannot be tried on a guess

    def must_wait(self, held: Collection[str], unsure: Collection[str]) -> bool:
        """For `invoke attach`, given the jobs that wait for it already, and those whose verdicts are in doubt."""
        return any(need in held or (need in unsure and self.has_effects) for need in self.demand.needs)


class Left(NamedTuple):
    """What a job leaves to those that follow it. The defaults are for one that never began."""

    files: str = ""
    record: Record = Record()
    went_wrong: bool = True


class Plan(NamedTuple):
    run: Run
    log: str
    tag: str  # of the driver itself
    first_tag: int
    tasks: Sequence[Task]
    earlier: Mapping[str, Left]  # by jobs that were settled before the handover
    capacities: Mapping[str, Capacity]
    limit: int | None
    seconds: Mapping[str, float]
    secrets: Mapping[str, str]


def blank(*name: str) -> str:
    return f"{_MARK}{' '.join(name)}{_MARK}"


def fill(template: Watch, values: Mapping[str, str]) -> Watch:
    """`values` are by blank."""
    escaped = {_in_json(name): _in_json(value) for name, value in values.items()}
    text = re.sub("|".join(map(re.escape, escaped)), lambda found: escaped[found[0]], encode(template).decode())
    filled: Watch = decode(text.encode())
    return filled


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


NUMBER, TAG, VARIANT = blank("number"), blank("tag"), blank("variant")
