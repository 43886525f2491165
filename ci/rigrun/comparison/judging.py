"""Judges the turns of a job and its baseline, and gives the job its verdict from them."""

import math
from pathlib import Path

from msgspec.structs import replace

from rigrun.comparison.decision import FEWEST_PAIRS, Decision
from rigrun.execute.attempt import Attempt, AttemptResult
from rigrun.judge.verdict import judge
from rigrun.load.suite import Metric
from rigrun.node.reasons import Blame
from rigrun.node.record import read_record
from rigrun.node.status import read_status
from rigrun.node.turn_files import BASELINE, sides_of, turn_folder
from rigrun.plan.job import Baseline, Job
from rigrun.report.differences import describe_difference
from rigrun.results import JobResult, Reason


class Pairs:
    """The pairs of one attempt, as far as they have been read."""

    def __init__(self, job: Job, baseline: Baseline, attempt: Attempt, run_folder: Path) -> None:
        self.count = 0
        self.decision = Decision(job.spec.directions, baseline.metrics_in_run)
        self.failure: JobResult | None = None
        self.disturbed = ""  # why a pair was left out
        # The bounds were checked in the job's own run, and the baseline need not meet them.
        self._job = replace(job, spec=replace(job.spec, metrics=dict.fromkeys(job.spec.directions, Metric())))
        self._attempt = attempt
        self._folder = run_folder

    @property
    def is_over(self) -> bool:
        return bool(self.failure) or self.decision.is_clear

    def read_next(self, patience: float = math.inf) -> None:
        self.count += 1
        turns = {}
        for side in sides_of(self.count):
            turns[side] = turn = self._judge(side, patience)
            if turn.status != "passed":
                self.failure = _blamed(turn, side, self.count)
                return
        if disturbed := next((turn.disturbed for turn in turns.values() if turn.disturbed), ""):
            self.disturbed = disturbed
        else:
            self.decision.add(turns.pop(BASELINE).metrics, turns.popitem()[1].metrics)

    def _judge(self, side: str, patience: float) -> JobResult:
        job, attempt = self._job, replace(self._attempt, folder=turn_folder(self._attempt.folder, self.count, side))
        ended = AttemptResult(attempt=attempt, status=read_status(self._folder / attempt.folder))
        turn = judge(job, ended, self._folder, JobResult(suite=job.suite, name=job.name, status="errored"), patience)
        if turn.status == "passed" and (bad := [it for it in job.spec.metrics if not math.isfinite(turn.metrics[it])]):
            return replace(turn, status="failed", reason=Reason.NAN, message=f"{bad[0]} is not a finite number")
        return turn


def _blamed(turn: JobResult, side: str, pair: int) -> JobResult:
    turn = replace(turn, message=f"in pair {pair}, the {side} did not pass: {turn.message}")
    if side == BASELINE and not (turn.reason and turn.reason.blame is Blame.MACHINE):
        return replace(turn, status="errored", reason=Reason.BASELINE)
    return replace(turn, reason=Reason.INCOMPLETE) if turn.reason is Reason.TESTS else turn


def compared(job: Job, attempt: Attempt, run_folder: Path, result: JobResult, patience: float) -> JobResult:
    """`result` is that of the job's own run, which came before the turns."""
    if job.baseline and result.reason is Reason.TESTS:  # `--min-rate` must not excuse it
        return replace(result, reason=Reason.INCOMPLETE, message=f"{result.message}, so it was not compared")
    if not (job.baseline and result.status == "passed"):
        return result
    pairs, record = Pairs(job, job.baseline, attempt, run_folder), read_record(run_folder / attempt.folder)
    while pairs.count < record.pairs and not pairs.is_over:
        pairs.read_next(patience)
    differences = pairs.decision.differences
    if turn := pairs.failure:
        told = ("status", "reason", "message", "lines", "log", "files", "faults", "disturbed")
        return replace(result, **{name: getattr(turn, name) for name in told})
    if not differences and pairs.disturbed:
        message = f"it could not be compared, as {pairs.disturbed}"
        return replace(result, status="errored", reason=Reason.DEVICE_BUSY, message=message, disturbed=pairs.disturbed)
    if not (differences and (pairs.is_over or record.is_at_limit)):
        why = f"there was no time for {FEWEST_PAIRS} pairs" if record.is_at_limit else "its pairs ended early"
        return replace(result, status="errored", reason=Reason.BASELINE, message=f"it could not be compared, as {why}")
    result = replace(result, differences=differences, disturbed="")
    if lost := [describe_difference(name, it) for name, it in differences.items() if it.verdict == "regression"]:
        return replace(result, status="failed", reason=Reason.REGRESSION, message=lost[0], lines=tuple(lost[1:]))
    return result
