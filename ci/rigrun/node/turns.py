"""For `--against`: once a job has passed, its supervisor keeps the devices, and runs it and its baseline in turns.

Only the runner can read their metrics, so it says when there are enough. Without a runner, they go on to the limit.
"""

from __future__ import annotations

import os
import time
from typing import Callable

from rigrun.node import turn_files
from rigrun.node.attempt import Attempt, EndedEarly
from rigrun.node.environment import ORIGINAL
from rigrun.node.job import Job, Turns
from rigrun.node.reasons import Reason
from rigrun.node.schedulers import BATCH_SCHEDULERS

_ANSWER_SECONDS = 60.0
_CLOSING_SECONDS = 30.0  # of an allocation
_ROOM = 1.25  # times the longest pair so far, for the next to begin


def take(attempt: Attempt, run: Callable[[Attempt], None]) -> None:
    """`run` sees one turn to its end. Whether a turn passed is for the runner to say."""
    job, longest = attempt.job, 0.0
    if not (job.turns and attempt.outcome.has_passed):
        return
    deadline = attempt.running_since + job.turns.seconds
    if job.allocation:
        left = BATCH_SCHEDULERS[job.run.scheduler].seconds_left(ORIGINAL)
        deadline = min(deadline, time.monotonic() + left - _CLOSING_SECONDS)
    turn_files.answer(job.folder, 0, turn_files.MORE)
    for pair in range(1, job.turns.pairs + 1):
        began = time.monotonic()
        if began + longest * _ROOM > deadline:
            break
        has_passed = all(_take_one(attempt, job.turns, pair, side, run) for side in turn_files.sides_of(pair))
        attempt.evidence = attempt.evidence._replace(pairs=pair)
        longest = max(longest, time.monotonic() - began)
        if not (has_passed and _is_more_wanted(attempt, pair)):
            return
    attempt.evidence = attempt.evidence._replace(is_at_limit=True)


def _take_one(attempt: Attempt, turns: Turns, pair: int, side: str, run: Callable[[Attempt], None]) -> bool:
    job = _as_turn(turns.baseline if side == turn_files.BASELINE else attempt.job, attempt.job, pair, side)
    attempt.say(f"pair {pair}: the {side}")
    os.makedirs(job.files)
    turn = attempt.for_turn(job)
    run(turn)
    turn.close()
    _stop_if_cancelled(attempt)
    return turn.outcome.has_passed


def _as_turn(version: Job, own: Job, pair: int, side: str) -> Job:
    return version._replace(
        folder=turn_files.turn_folder(own.folder, pair, side),
        work=turn_files.turn_works(own.work)[side],
        short_path=own.short_path,
        coverage=version.coverage and version.coverage._replace(is_gathered=False),
        project=version.project and version.project._replace(keeps_bytecode=False),  # only one version would have it
        keeps_tree=False,
        turns=None,
    )


def _is_more_wanted(attempt: Attempt, pair: int) -> bool:
    """A runner that is behind is not waited for: it may be gone."""
    folder, deadline = attempt.job.folder, time.monotonic() + _ANSWER_SECONDS
    turn_files.announce(folder, pair)
    while True:
        answers = turn_files.read_answers(folder)
        if turn_files.ENOUGH in answers.values():
            return False
        if max(answers, default=0) != pair - 1 or time.monotonic() > deadline:
            return True
        attempt.pause(0.05)
        _stop_if_cancelled(attempt)


def _stop_if_cancelled(attempt: Attempt) -> None:
    if attempt.is_cancelled:
        raise EndedEarly(Reason.CANCELLED)
