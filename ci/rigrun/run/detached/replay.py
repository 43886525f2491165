"""Journals and judges the attempts that the clusters' drivers made, in their order. It starts none."""

import math
import time
from collections.abc import Mapping

from msgspec.structs import replace

from rigrun.console.progress import Progress
from rigrun.execute.attempt import Attempt, AttemptResult
from rigrun.execute.fetch import Fetched, fetch
from rigrun.execute.lifecycle import RunOnHost
from rigrun.node.detached import log
from rigrun.results import Problem, Reason
from rigrun.run.detached.follow import Follower, following
from rigrun.run.detached.record import log_of
from rigrun.run.events import Judged, Launched
from rigrun.run.journal import Journal
from rigrun.run.judging import examine, judge_attempt
from rigrun.run.settling import failed_need, settle, settle_unrunnable

_EVERY = 0.5
_INCOMPLETE = Problem(Reason.NO_RESULTS, "its files on the cluster are no longer as it left them")


def replay(journal: Journal, places: Mapping[str, RunOnHost], progress: Progress) -> Follower:
    """Until the drivers have left. Attempts that they did not see to the end stay open. It can be repeated."""
    with following(journal.folder, journal.state, places) as follower:
        _Replay(journal, places, progress, follower).run()
    settle_unrunnable(journal, progress)
    return follower


class _Replay:
    def __init__(self, journal: Journal, places: Mapping[str, RunOnHost], progress: Progress, of: Follower) -> None:
        self._journal = journal
        self._state = journal.state
        self._places = places
        self._progress = progress
        self._follower = of
        self._shown: set[str] = set()

    def run(self) -> None:
        follower = self._follower
        while not follower.is_over:
            follower.update()
            self._judge_finished()
            running = [attempt for attempt in follower.attempts.values() if self._is_unjudged(attempt)]
            for attempt in running:
                self._show_start(attempt)
            if math.isfinite(self._progress.refresh()):  # a live table shows their states and last lines
                follower.copy(running)
            time.sleep(0 if follower.is_over else _EVERY)
        for place in self._places.values():
            place.host.remote(log.dismiss)(log_of(place, self._state))
        for attempt in filter(self._is_unjudged, follower.attempts.values()):
            self._open(attempt)
            if not self._counts(attempt):
                self._place_of(attempt).stop_attempt(attempt)
                self._disown(attempt)

    def _is_unjudged(self, attempt: Attempt) -> bool:
        state = self._state
        return attempt.number >= state.next_number(state.jobs[attempt.job]) or state.open.get(attempt.job) == attempt

    def _judge_finished(self) -> None:
        follower, folder = self._follower, self._journal.folder
        attempts = list(filter(self._is_unjudged, map(follower.attempts.__getitem__, follower.finished)))
        fetched: dict[str, Fetched] = {}
        for place in (place for place in self._places.values() if not place.host.cluster.runs_in_place):
            own = [(self._state.jobs[at.job], at) for at in attempts if self._place_of(at) is place]
            fetched |= zip((at.tag for _, at in own), fetch(place, own, folder), strict=True)
        for attempt in attempts:
            self._judge(attempt, follower.finished[attempt.tag], fetched.get(attempt.tag, Fetched()))
            self._progress.refresh()

    def _judge(self, attempt: Attempt, finished: log.Finished, fetched: Fetched) -> None:
        journal, (ended, _, again) = self._journal, finished
        self._show_start(attempt)
        self._open(attempt)
        if not self._counts(attempt):
            self._disown(attempt)
            return
        fault = Problem(*ended.fault) if ended.fault else fetched.problem
        if not (fault or fetched.left_behind) and attempt.awaits_files(journal.folder, ended.status):
            fault = _INCOMPLETE
        outcome = AttemptResult(attempt=attempt, status=ended.status, fault=fault, left_behind=fetched.left_behind)
        result = judge_attempt(journal, outcome, examine(journal, outcome))
        if again and not result.reason:
            self._discard(attempt)  # the retry has replaced its tree
        else:
            settle(journal, self._progress, self._state.jobs[attempt.job], result, is_owed_retry=again)

    def _counts(self, attempt: Attempt) -> bool:
        """The driver may have guessed. An attempt counts only if all its needs were judged to have ended so."""
        job, results, assumed = self._state.jobs[attempt.job], self._state.results, self._follower.has_passed
        if job.after:
            settle_unrunnable(self._journal, self._progress)
        return all(
            need in results and (need not in assumed or assumed[need] == (results[need].status == "passed"))
            for need in job.needs
        )

    def _show_start(self, attempt: Attempt) -> None:
        if attempt.tag not in self._shown and attempt.job not in self._state.results:
            self._shown.add(attempt.tag)
            self._progress.started(self._state.jobs[attempt.job], self._follower.copy_of(attempt))

    def _open(self, attempt: Attempt) -> None:
        if self._state.open.get(attempt.job) != attempt:
            self._journal.record(Launched(attempt=attempt))

    def _disown(self, attempt: Attempt) -> None:
        """If its job is blocked for good, the report still says that it ran."""
        state, job = self._state, self._state.jobs[attempt.job]
        if not (need := failed_need(state, job)):
            self._discard(attempt)
            return
        message = f"it needs {need.name}, which did not pass, but it ran while nothing was there to judge that"
        result = replace(state.blank_result(job), reason=Reason.BLOCKED, message=message, attempts=attempt.number)
        is_news, result = job.id not in state.results, replace(result, log=f"{attempt.folder}/log")
        self._journal.record(Judged(job=job.id, result=result))
        if is_news:
            self._progress.finished(job, result)

    def _discard(self, attempt: Attempt) -> None:
        job = self._state.jobs[attempt.job]
        self._journal.record(Judged(job=job.id, result=self._state.blank_result(job), again=True))
        if job.id not in self._state.results:
            self._progress.again(job, f"ignored  {self._progress.label(job)}  attempt {attempt.number} does not count")

    def _place_of(self, attempt: Attempt) -> RunOnHost:
        return self._places[self._state.jobs[attempt.job].cluster]
