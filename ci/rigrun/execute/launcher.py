"""What the event loop asks of whoever starts a cluster's jobs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from rigrun.execute.attempt import Attempt, Ending
from rigrun.plan.job import Job


class Launch(Struct, frozen=True, kw_only=True):
    job: Job
    attempt: Attempt
    script: str
    work: str
    keep: bool  # its tree outlives it
    inherited: tuple[str, ...]
    secrets: dict[str, str]


class Launcher(Protocol):
    folder: Path  # where the attempts' folders are, as the cluster sees them

    def start(self, launch: Launch) -> None: ...

    def adopt(self, attempt: Attempt) -> None:
        """Watches an attempt that an earlier runner started."""

    def abandon(self, attempt: Attempt) -> None:
        """Ends such an attempt instead."""

    def next_poll(self) -> float:
        """When `poll` is next worth calling, by `time.monotonic`."""

    def poll(self) -> list[Ending]:
        """The attempts that have ended since the last call. Their logs and files are in the run's folder."""

    def stop(self, attempts: Sequence[Attempt]) -> list[Ending]:
        """Ends all that the run started on the cluster, and says how these attempts ended."""
