"""Has one cluster's node program start and watch attempts, through any number of dropped connections.

It never waits in its caller's thread, so one slow cluster holds up no other.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from rigrun.background import in_background
from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt, AttemptResult, note_queued, note_usage
from rigrun.execute.describe import describe
from rigrun.execute.fetch import Fetched, fetch, has_room, unpack, wait_until_whole, write_at
from rigrun.execute.launch import Launch
from rigrun.execute.lifecycle import RunOnHost
from rigrun.hosts.channel import Channel
from rigrun.node import runs
from rigrun.node.collect import MOST_BYTES
from rigrun.node.events import Crash, Ended, LogText, Outage, Progress
from rigrun.node.files import replace_text
from rigrun.node.pytest_plugin.records import COUNT
from rigrun.node.status import SHORT_OF_DEVICES, WAITING, parse_status
from rigrun.node.tracking import PATIENCE, Watch
from rigrun.plan.job import Job
from rigrun.results import Problem, Reason

_PING_EVERY = 30.0
_PING_SECONDS = 300.0
_NOTABLE_WAIT = 3.0
_FETCH_TRIES = 5
_FETCHES_AT_ONCE = 4  # sshd allows 10 sessions on a connection


class Listener(NamedTuple):
    """These are called from other threads."""

    ended: Callable[[AttemptResult], None]
    notice: Callable[[str], None]
    failed: Callable[[BaseException], None]
    stalled: Callable[[Attempt], None]  # it waits for devices that no job of ours will free


class _Open(Struct):
    """An attempt whose end has not been heard of."""

    job: Job
    attempt: Attempt
    watch: Watch
    since: float
    waiting: str = ""  # a line for the console
    announced: str = ""


class Launcher:
    def __init__(self, run: RunOnHost, folder: Path, listener: Listener) -> None:
        self._run = run
        self._folder = folder
        self._listener = listener
        self._is_remote = not run.host.cluster.runs_in_place
        self._open: dict[str, _Open] = {}
        self._unfinished = 0  # those, and the ones whose results are on their way
        self._channel: Channel | None = None
        self._lock = threading.Lock()
        self._fetching = threading.Semaphore(_FETCHES_AT_ONCE)
        self._is_closed = False
        self._reached = time.monotonic()
        self._complaint = ""
        self._in_background(self._stay_connected)

    def start(self, launch: Launch, secrets: Mapping[str, str]) -> None:
        watch = self._run.watch_for(launch.job, launch.attempt, self._folder)
        self._watch(launch.job, launch.attempt, watch._replace(job=describe(launch), secrets=secrets))

    def adopt(self, job: Job, attempt: Attempt, secrets: Mapping[str, str]) -> None:
        """Watches an attempt that an earlier runner started."""
        self._watch(job, attempt, self._run.watch_for(job, attempt, self._folder)._replace(secrets=secrets))

    def close(self) -> None:
        """From now on it starts nothing, and writes nothing into the run's folder."""
        with self._lock:
            self._is_closed = True
            self._open.clear()

    def _watch(self, job: Job, attempt: Attempt, watch: Watch) -> None:
        if self._is_remote:
            (self._folder / attempt.folder / "files").mkdir(parents=True, exist_ok=True)
        with self._lock:
            self._open[attempt.tag] = entry = _Open(job, attempt, watch, time.monotonic())
            self._unfinished += 1
            self._send(entry)

    def _send(self, entry: _Open) -> None:
        if not self._channel:
            return
        watch, log = entry.watch, self._folder / entry.attempt.folder / "log"
        if self._is_remote:
            watch = watch._replace(log_size=_size(log))
        self._channel.send(watch)
        entry.watch = watch._replace(may_be_submitted=True)

    def _in_background(self, work: Callable[[], None]) -> None:
        in_background(work).add_done_callback(lambda done: (error := done.exception()) and self._listener.failed(error))

    def _stay_connected(self) -> None:
        """Jobs carry on by themselves through a lost connection, so only a long silence ends the wait for them."""
        lost = self._reached
        while not self._is_closed:
            channel = self._run.host.connect()
            channel.on_event = self._on_event
            with self._lock:
                self._channel = channel
                for entry in self._open.values():
                    self._send(entry)
            self._use(channel)
            lost = max(lost, self._reached) if self._unfinished else time.monotonic()
            self._report_connection(channel.complaint)
            if time.monotonic() - lost > PATIENCE:
                silence = f"has not answered for {PATIENCE:.0f} s: {channel.complaint}"
                raise UserError(f"cluster '{self._run.host.name}' {silence}")
            time.sleep(min((time.monotonic() - lost) / 4, 10) + 0.1)

    def _use(self, channel: Channel) -> None:
        """Until it closes. A node program that hangs, as on a dead file server, counts as a lost connection."""
        due = 0.0
        while not (self._is_closed or channel.is_closed.is_set()):
            if time.monotonic() >= due:
                try:
                    channel.call(runs.ping, self._run.on_node).result(_PING_SECONDS)
                    self._report_connection("")
                except (UserError, TimeoutError):
                    channel.drop(f"no answer within {_PING_SECONDS:.0f} s")
                    channel.is_closed.wait()
                    return
                due = time.monotonic() + _PING_EVERY
            self._reached = time.monotonic()
            self._announce_waits()
            channel.is_closed.wait(1)

    def _report_connection(self, complaint: str) -> None:
        if bool(complaint) != bool(self._complaint):
            self._notify(complaint)
        self._complaint = complaint

    def _notify(self, complaint: str) -> None:
        self._listener.notice(f"{self._run.host.name}: {f'{complaint}; retrying' if complaint else 'answers again'}")

    def _announce_waits(self) -> None:
        with self._lock:
            for entry in self._open.values():
                if entry.waiting not in ("", entry.announced) and time.monotonic() - entry.since > _NOTABLE_WAIT:
                    entry.announced = entry.waiting
                    self._listener.notice(entry.waiting)

    def _on_event(self, event: Any) -> None:
        try:
            if isinstance(event, Crash):
                raise UserError(f"cluster '{self._run.host.name}': its node program failed: {event.message}")
            if isinstance(event, Outage):
                self._notify(event.complaint)
                return
            with self._lock:
                if event.tag in self._open:
                    self._apply(event, self._open[event.tag])
        except (OSError, UserError) as error:
            self._listener.failed(error)

    def _apply(self, event: Progress | LogText | Ended, entry: _Open) -> None:
        folder = self._folder / entry.attempt.folder
        if isinstance(event, LogText):
            size = _size(folder / "log")
            if event.offset <= min(size, MOST_BYTES) and has_room(folder):  # the rest comes at its end, if it fits
                write_at(folder / "log", event.offset, event.content)
        elif isinstance(event, Progress):
            status = parse_status(event.status)
            note = status.note if status.state == WAITING else ""
            if note.startswith(SHORT_OF_DEVICES):
                self._listener.stalled(entry.attempt)
            queued = event.queued_for and f"queued   {entry.job.name}  {event.queued_for}"
            entry.waiting = queued or (note and f"waiting  {entry.job.name}  for {note}")
            if self._is_remote:
                replace_text(f"{folder}/status", event.status)
                note_queued(folder, event.queued_for)
                note_usage(folder, event.usage)
                if event.tests:
                    replace_text(f"{folder}/{COUNT}", event.tests)
        else:
            del self._open[event.tag]
            if self._is_remote:
                note_queued(folder, "")
                note_usage(folder, "")
            if self._is_remote and not self._unpack(entry.attempt, event):
                self._in_background(lambda: self._fetch_and_finish(entry.job, entry.attempt, event))
            else:
                self._finish(entry.attempt, event, Fetched())

    def _unpack(self, attempt: Attempt, ended: Ended) -> bool:
        """True if all its files came with the news of its end."""
        if ended.files is None or not has_room(self._folder):
            return False
        unpack(ended.files, self._folder / attempt.folder)
        return not attempt.awaits_files(self._folder, ended.status)

    def _fetch_and_finish(self, job: Job, attempt: Attempt, ended: Ended) -> None:
        """Only a try that follows an answered call counts: that one did not fail through the connection."""
        tries, fetched = 0, Fetched()
        while tries < _FETCH_TRIES and not self._is_closed:
            try:
                fetched = self._fetch(job, attempt, ended)
                break
            except UserError as error:
                fetched = Fetched(Problem(Reason.NO_RESULTS, f"its results could not be brought back: {error}"))
            time.sleep(0.5)
            with contextlib.suppress(UserError):
                self._run.host.remote(runs.ping)(self._run.on_node)
                tries += 1
        with self._lock:
            if not self._is_closed:
                self._finish(attempt, ended, fetched)

    def _fetch(self, job: Job, attempt: Attempt, ended: Ended) -> Fetched:
        is_late = attempt.awaits_files(self._folder, ended.status) and wait_until_whole(self._run, attempt)
        with self._fetching:
            [fetched] = fetch(self._run, [(job, attempt)], self._folder)
        return fetched._replace(problem=is_late or fetched.problem)

    def _finish(self, attempt: Attempt, ended: Ended, fetched: Fetched) -> None:
        self._unfinished -= 1
        result = AttemptResult(
            attempt=attempt,
            status=ended.status,
            fault=Problem(*ended.fault) if ended.fault else fetched.problem,
            was_seen_running=ended.was_seen_running,
            left_behind=fetched.left_behind,
        )
        self._listener.ended(result)


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
