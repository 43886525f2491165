"""What follows the job's command, however that ended."""

import time

from rigrun.node.attempt import Attempt
from rigrun.node.reasons import Reason
from rigrun.node.schedulers import SCHEDULERS
from rigrun.node.schedulers.base import UnavailableError
from rigrun.node.steps import command

_CLEANUP_SECONDS = 300
_SCHEDULER_PATIENCE = 600


def run_command(attempt: Attempt) -> None:
    text = attempt.job.cleanup
    if text and not command.run(attempt, text, _CLEANUP_SECONDS, is_cleanup=True).has_passed:
        attempt.fail(Reason.CLEANUP)


def cancel_submitted(attempt: Attempt) -> None:
    """A job on the login node may have submitted jobs of its own."""
    job, deadline = attempt.job, time.monotonic() + _SCHEDULER_PATIENCE
    while job.may_submit:
        try:
            SCHEDULERS[job.run.scheduler].cancel(None, job.work, 0)
        except UnavailableError as error:  # noqa: PERF203
            if attempt.check_cancelled() or time.monotonic() > deadline:
                attempt.fail(Reason.CLEANUP, f"{error}, so jobs that this one submitted may still run")
                return
            time.sleep(2)
        else:
            return


def name_survivors(attempt: Attempt) -> None:
    if attempt.survivors:
        named = ", ".join(process.describe() for process in attempt.survivors[:10])
        attempt.fail(Reason.CLEANUP, f"{named} could not be ended")
