"""What the node tells the runner unasked."""

from __future__ import annotations

from typing import NamedTuple

from rigrun.node.collect import File
from rigrun.node.reasons import Fault
from rigrun.node.status import Status


class Progress(NamedTuple):
    tag: str
    queued_for: str  # the scheduler's reason
    status: str  # the status file's text
    usage: str = ""  # likewise, of its devices
    tests: str = ""  # and of its count of tests


class LogText(NamedTuple):
    tag: str
    offset: int
    content: str  # base64


class Ended(NamedTuple):
    tag: str
    status: Status
    fault: Fault | None = None
    was_seen_running: bool = False
    files: list[File] | None = None  # all of its folder, if that is small


class Outage(NamedTuple):
    """The scheduler has stopped answering, or, with no complaint, answers again."""

    complaint: str


class Crash(NamedTuple):
    message: str
