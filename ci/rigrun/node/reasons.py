"""Why a job did not pass."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Retry(Enum):
    """Whose allowance pays for another attempt."""

    NEVER = "never"
    JOB = "job"  # the job's `retries`
    CLUSTER = "cluster"  # those, or the scheduler's if they are more


class Blame(Enum):
    CODE = "code"  # the job is failed
    MACHINE = "machine"  # it is errored
    NOBODY = "nobody"  # it is errored: it was never fairly tried


class Reason(str, Enum):
    """The value is what reports, journals and history store."""

    blame: Blame
    retry: Retry

    def __new__(cls, value: str, blame: Blame = Blame.CODE, retry: Retry = Retry.JOB) -> Reason:
        member = str.__new__(cls, value)
        member._value_, member.blame, member.retry = value, blame, retry
        return member

    def __str__(self) -> str:
        return str(self._value_)

    EXIT = "exit"
    TESTS = "tests"
    TIMEOUT = "timeout"
    SILENCE = "silence"
    SERVICE = "service"
    CLEANUP = "cleanup"
    COVERAGE = "coverage"
    NO_RESULTS = "no-results"
    INCOMPLETE = "incomplete"
    THRESHOLD = "threshold"
    WRONG_ANSWER = "wrong-answer"
    NAN = "nan"
    OUT_OF_MEMORY = "out-of-memory"
    DEVICE_HANG = "device-hang"
    KERNEL_FAULT = "kernel-fault"
    COLLECTIVE_TIMEOUT = "collective-timeout"
    ACCESS = "access"
    UPLOAD = "upload"
    REGRESSION = "regression", Blame.CODE, Retry.NEVER
    TESTS_VANISHED = "tests-vanished"
    WROTE_TO_INPUT = "wrote-to-input", Blame.CODE, Retry.NEVER
    KEPT_SECRET = "kept-secret"
    DEVICE_UNUSED = "device-unused"

    SETUP = "setup", Blame.MACHINE
    NO_DEVICE = "no-device", Blame.MACHINE, Retry.CLUSTER
    DEVICE_BUSY = "device-busy", Blame.MACHINE, Retry.CLUSTER
    DEVICE_FAULT = "device-fault", Blame.MACHINE, Retry.CLUSTER
    NETWORK = "network", Blame.MACHINE
    DISK_FULL = "disk-full", Blame.MACHINE
    NODE_FAILURE = "node-failure", Blame.MACHINE, Retry.CLUSTER
    PREEMPTED = "preempted", Blame.MACHINE, Retry.CLUSTER
    LOST = "lost", Blame.MACHINE, Retry.CLUSTER
    QUEUE_TIMEOUT = "queue-timeout", Blame.MACHINE, Retry.NEVER
    SUBMIT = "submit", Blame.MACHINE, Retry.NEVER

    CANCELLED = "cancelled", Blame.NOBODY, Retry.NEVER
    BLOCKED = "blocked", Blame.NOBODY, Retry.NEVER
    READER = "reader", Blame.NOBODY, Retry.NEVER
    HISTORY = "history", Blame.NOBODY, Retry.NEVER
    BASELINE = "baseline", Blame.NOBODY
    FINISH = "finish", Blame.NOBODY, Retry.NEVER


class Fault(NamedTuple):
    """A cause that the job's own status file cannot show."""

    reason: Reason
    message: str
