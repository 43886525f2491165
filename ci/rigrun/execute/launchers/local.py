"""Starts jobs as processes of this machine. They write straight into the run's folder."""

import contextlib
import functools
import os
import shutil
import signal
import time
from collections.abc import Sequence
from pathlib import Path

from rigrun.execute.attempt import Attempt, Ending, read_status
from rigrun.execute.launch import Launch
from rigrun.execute.lifecycle import RunOnHost
from rigrun.execute.script import render
from rigrun.hosts.environment import inherit
from rigrun.plan.job import Job

_ADOPTED_POLL = 0.1
_NO_STREAMS = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
_DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)


class LocalLauncher:
    def __init__(self, run: RunOnHost, folder: Path, withheld: tuple[str, ...]) -> None:
        self.folder = folder
        self._withheld = withheld
        self._run = run
        self._bash = shutil.which("bash") or "/bin/bash"
        self._children: dict[int, Launch] = {}
        self._spare_trees: list[str] = []
        self._adopted: list[Attempt] = []
        self._seen_going: set[Attempt] = set()

    def start(self, launch: Launch) -> None:
        folder = f"{self.folder}/{launch.attempt.folder}"
        os.makedirs(f"{folder}/files")  # noqa: PTH103
        self._provide_tree(launch)
        with os.fdopen(os.open(f"{folder}/job.sh", os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
            file.write(os.fsencode(render(launch)))
        pid = os.posix_spawn(
            self._bash,
            ["bash", f"{folder}/job.sh", folder],
            _environment(launch.inherited, self._withheld) | launch.secrets,
            file_actions=_NO_STREAMS,
            setsid=True,
            setsigdef=_DEFAULT_SIGNALS,
        )
        self._children[pid] = launch

    def _provide_tree(self, launch: Launch) -> None:
        """Spares a trivial job a process, and the disk a new folder: an empty one from an earlier job will do."""
        with contextlib.suppress(OSError):
            if self._spare_trees and not launch.keep:
                os.rename(self._spare_trees.pop(), launch.work)  # noqa: PTH104
            else:
                os.makedirs(f"{launch.work}/tree")  # noqa: PTH103

    def adopt(self, job: Job, attempt: Attempt) -> None:
        self._adopted.append(attempt)
        if self._is_alive(attempt):
            self._seen_going.add(attempt)

    def next_poll(self) -> float:
        """A child's end wakes the loop by itself."""
        return time.monotonic() + _ADOPTED_POLL if self._adopted else float("inf")

    def poll(self) -> list[Ending]:
        ended = [self._children.pop(pid) for pid in list(self._children) if os.waitpid(pid, os.WNOHANG)[0]]
        gone = [attempt for attempt in self._adopted if not self._is_alive(attempt)]
        self._adopted = [attempt for attempt in self._adopted if attempt not in gone]
        endings = [self._ending(attempt) for attempt in (*(launch.attempt for launch in ended), *gone)]
        self._spare_trees += [
            launch.work for launch, ending in zip(ended, endings, strict=False) if _left_nothing(launch, ending)
        ]
        for ending in endings:
            if not ending.status.is_final:
                self._run.stop_attempt(ending.attempt)
        return endings

    def collect(self, stopped: Sequence[tuple[Job, Attempt]], timeout: float) -> list[Ending]:
        return [self._ending(attempt) for _, attempt in stopped]

    def _ending(self, attempt: Attempt) -> Ending:
        status = read_status(self.folder / attempt.folder)
        return Ending(attempt=attempt, status=status, was_seen_going=attempt in self._seen_going)

    def _is_alive(self, attempt: Attempt) -> bool:
        process = Path(f"/proc/{read_status(self.folder / attempt.folder).pid}")
        try:
            return f" {attempt.tag}0 " in (process / "limits").read_text() and bool((process / "cmdline").read_bytes())
        except OSError:
            return False


def _left_nothing(launch: Launch, ending: Ending) -> bool:
    """After a pass, the script has removed a tree that held anything."""
    return not launch.keep and ending.status.state == "exit" and ending.status.code == 0


@functools.cache
def _environment(inherited: tuple[str, ...], withheld: tuple[str, ...]) -> dict[str, str]:
    """The script itself starts faster in the C locale, which it does not pass on to the job."""
    environment = {name: value for name, value in inherit(inherited).items() if name not in withheld}
    drop = "RIGRUN_DROP" if "LC_ALL" in environment else "RIGRUN_DROP LC_ALL"
    return {"LC_ALL": "C", **environment, "RIGRUN_DROP": drop}
