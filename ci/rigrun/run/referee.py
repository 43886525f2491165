"""Reads the pairs of a compared attempt as they end, and tells its supervisor when there are enough."""

import contextlib
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from rigrun.background import in_background
from rigrun.comparison.judging import Pairs
from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt
from rigrun.execute.fetch import fetch, wait_until_whole
from rigrun.execute.lifecycle import RunOnHost
from rigrun.node import turn_files
from rigrun.plan.job import Job
from rigrun.report.differences import describe_difference

_WAIT_SECONDS = 2.0
_fetching = threading.Semaphore(2)  # the launcher needs the connection's other sessions


class Referee:
    """It decides nothing but when to stop. The verdict is worked out anew, from the attempt's files."""

    def __init__(self, folder: Path, show: Callable[[str], None]) -> None:
        self._folder = folder
        self._show = show
        self._ended: dict[str, threading.Event] = {}  # by tag

    def follow(self, job: Job, attempt: Attempt, run: RunOnHost) -> None:
        if job.baseline:
            pairs = Pairs(job, job.baseline, attempt, self._folder)
            self._ended[attempt.tag] = ended = threading.Event()
            in_background(lambda: self._follow(job, attempt, run, pairs, ended))

    def leave(self, attempt: Attempt) -> None:
        if attempt.tag in self._ended:
            self._ended.pop(attempt.tag).set()

    def close(self) -> None:
        for ended in self._ended.values():
            ended.set()

    def _follow(self, job: Job, attempt: Attempt, run: RunOnHost, pairs: Pairs, ended: threading.Event) -> None:
        there, answered = run.folder_of(attempt, self._folder), 0
        wait_for_pair = run.host.remote(turn_files.wait_for_pair)
        while not ended.is_set():
            with contextlib.suppress(UserError):  # the launcher reports an outage
                if answered < pairs.count:
                    word = turn_files.ENOUGH if pairs.is_over else turn_files.MORE
                    run.host.remote(turn_files.answer)(there, pairs.count, word)
                    answered = pairs.count
                if pairs.is_over:
                    return
                if wait_for_pair(there, pairs.count + 1, _WAIT_SECONDS) and not ended.is_set():
                    self._fetch(job, attempt, run, pairs.count + 1)
                    pairs.read_next()
                    self._show(_line(job, pairs))
                continue
            ended.wait(_WAIT_SECONDS)

    def _fetch(self, job: Job, attempt: Attempt, run: RunOnHost, pair: int) -> None:
        if run.host.cluster.runs_in_place:
            return
        folders = (turn_files.turn_folder(attempt.folder, pair, side) for side in turn_files.sides_of(pair))
        turns = [replace(attempt, folder=folder) for folder in folders]
        for turn in turns if attempt.is_batch else ():
            wait_until_whole(run, turn)
        with _fetching:
            fetch(run, [(job, turn) for turn in turns], self._folder)


def _line(job: Job, pairs: Pairs) -> str:
    unclear = [(name, it) for name, it in pairs.decision.differences.items() if it.verdict == "inconclusive"]
    return f"pair {pairs.count:<3} {job.name}  {describe_difference(*unclear[0]) if unclear else ''}".rstrip()
