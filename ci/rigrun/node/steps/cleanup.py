"""What follows the job's command, however that ended."""

from rigrun.node.attempt import Attempt
from rigrun.node.reasons import Reason
from rigrun.node.steps import command
from rigrun.node.strict import strict

_CLEANUP_SECONDS = 300


def run_command(attempt: Attempt) -> None:
    text = None if attempt.job.has_ranks else attempt.job.cleanup
    if text and not command.run(attempt, strict(text), _CLEANUP_SECONDS, is_cleanup=True).has_passed:
        attempt.fail(Reason.CLEANUP)


def name_survivors(attempt: Attempt) -> None:
    if attempt.survivors:
        named = ", ".join(process.describe() for process in attempt.survivors[:10])
        attempt.fail(Reason.CLEANUP, f"{named} could not be ended")
