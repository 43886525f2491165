"""What passes between the first node and the ranks. It goes through the launcher, as a shared disk may lag."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

from rigrun.node.attempt import Outcome
from rigrun.node.job import Job
from rigrun.node.record import Record

ALIVE = b"rigrun-alive\n"  # some node has printed something
CALL_OFF = b"!"  # some node has failed
REPORT = b"rigrun-report "  # a site's prolog may print other lines


class Order(NamedTuple):
    job: Job
    env: Mapping[str, str]
    secrets: Mapping[str, str]
    readable: Sequence[str]
    writable: Sequence[str]


class Report(NamedTuple):
    rank: int
    outcome: Outcome
    devices: Sequence[str]
    evidence: Record
