"""Reads what the clusters' drivers have done so far, and changes nothing."""

import contextlib
import math
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from rigrun.background import in_parallel
from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt, attempt_folder, note_queued
from rigrun.execute.lifecycle import RunOnHost
from rigrun.hosts.channel import retry_if_dropped
from rigrun.node.detached import log
from rigrun.node.events import Progress
from rigrun.node.status import USAGE
from rigrun.plan.job import Job
from rigrun.run.detached.record import log_of, read_handover
from rigrun.run.state import State

_PATIENCE = 30
_VANISHED = 24  # rsync's status if a file went while it ran


class Follower:
    def __init__(self, folder: Path, state: State, places: Mapping[str, RunOnHost], scratch: Path) -> None:
        self.attempts: dict[str, Attempt] = {}  # by tag, in the order of their starts
        self.finished: dict[str, log.Finished] = {}  # in the order of their ends
        self.endings: list[log.Over] = []
        self.is_cancelled = False
        self._state = state
        self._places = places
        self._scratch = scratch
        self._shared = read_handover(folder).attempts
        self.has_passed = dict.fromkeys(self._shared, False)  # by job, in its driver's belief
        self._offsets = dict.fromkeys(places, 0)  # of the drivers that are still at work
        self._copied: set[str] = set()  # for good
        self._queued: dict[str, str] = {}

    @property
    def is_over(self) -> bool:
        return not self._offsets

    def update(self) -> None:
        names = list(self._offsets)
        for name, news in zip(names, in_parallel(self._read, names), strict=True):
            for event in news.events:
                self._apply(event)
            self.is_cancelled |= news.is_cancelled and news.is_over
            self._offsets[name] = news.offset
            if news.is_over:
                del self._offsets[name]

    def _read(self, name: str) -> log.News:
        place, offset = self._places[name], self._offsets[name]
        read = place.host.remote(log.read)
        return retry_if_dropped(lambda: read(place.on_node, log_of(place, self._state), offset), offset and _PATIENCE)

    def _apply(self, event: log.Event) -> None:
        match event:
            case log.Started():
                folder = attempt_folder(self._state.jobs[event.job], event.number)
                self.attempts[event.tag] = replace(self._shared[event.job], **event._asdict(), folder=folder)
            case Progress():
                self._queued[event.tag] = event.queued_for
            case log.Finished():
                self.finished[event.ended.tag] = event
                self.has_passed[self.attempts[event.ended.tag].job] = event.has_passed
            case log.Over():
                self.endings.append(event)

    def add_to(self, state: State, jobs: Iterable[Job], files: Sequence[str]) -> list[Attempt]:
        """Shows the latest attempts of these jobs as open, unless they are journaled, and copies those files."""
        self.update()
        numbers = {job.id: state.next_number(job) for job in jobs if job.id not in state.results}
        attempts = [at for at in self.attempts.values() if at.number >= numbers.get(at.job, math.inf)]
        self.copy((at for at in attempts if at.tag not in self._copied), files)
        self._copied.update(self.finished)
        latest = {attempt.job: self.copy_of(attempt) for attempt in attempts}
        state.latest |= latest
        state.open |= latest
        return list(latest.values())

    def copy_of(self, attempt: Attempt) -> Attempt:
        """With the folder into which `copy` writes. That is not the run's, where a part could pass for the whole."""
        is_here = self._places[self._state.jobs[attempt.job].cluster].host.cluster.runs_in_place
        return attempt if is_here else replace(attempt, folder=str(self._scratch / attempt.folder))

    def copy(self, attempts: Iterable[Attempt], names: Sequence[str] = ("status", USAGE, "log")) -> None:
        remote = [attempt for attempt in attempts if self.copy_of(attempt) != attempt]
        for attempt in remote:
            (self._scratch / attempt.folder).mkdir(parents=True, exist_ok=True)
            note_queued(self._scratch / attempt.folder, self._queued.get(attempt.tag, ""))
        for cluster, place in self._places.items():
            folders = [attempt.folder for attempt in remote if self._state.jobs[attempt.job].cluster == cluster]
            listed = os.fsencode("\0".join(f"{folder}/{name}" for folder in folders for name in names))
            options = ["-t", "--ignore-missing-args", "--timeout=120", "--from0", "--files-from=-"]
            ends = [place.host.address(f"{place.folder}/"), f"{self._scratch}/"]
            if listed and (done := place.host.rsync([*options, *ends], feed=listed)).status not in (0, _VANISHED):
                raise UserError(f"cluster '{cluster}': {done.complaint}")


@contextlib.contextmanager
def following(folder: Path, state: State, places: Mapping[str, RunOnHost]) -> Iterator[Follower]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield Follower(folder, state, places, Path(scratch))
