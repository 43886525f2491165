"""What the event loop asks of whoever starts a cluster's jobs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from rigrun.execute.attempt import Attempt, Ending
from rigrun.execute.launch import Launch
from rigrun.plan.job import Job


class Launcher(Protocol):
    folder: Path  # where the attempts' folders are, as the cluster sees them

    def start(self, launch: Launch) -> None: ...

    def adopt(self, job: Job, attempt: Attempt) -> None:
        """Watches an attempt that an earlier runner started."""

    def next_poll(self) -> float:
        """When `poll` is next worth calling, by `time.monotonic`."""

    def poll(self) -> list[Ending]:
        """The attempts that have ended since the last call. Their logs and files are in the run's folder."""

    def collect(self, stopped: Sequence[tuple[Job, Attempt]], timeout: float) -> list[Ending]:
        """How these attempts ended, now that their run has been stopped. Results get `timeout` seconds to come back."""
