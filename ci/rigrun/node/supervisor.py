"""The life of one attempt. The supervisor needs no runner: it keeps the job's limits, and records how it ended."""

from __future__ import annotations

import os
import sys
import time
from typing import Callable, Mapping, Sequence

from rigrun.node import processes, stop_files, turns
from rigrun.node.attempt import Attempt, EndedEarly, Outcome
from rigrun.node.environment import inherit
from rigrun.node.files import describe_error, is_disk_full
from rigrun.node.job import Job, from_script
from rigrun.node.places import with_place
from rigrun.node.reasons import Reason
from rigrun.node.record import hash_sizes, write_record
from rigrun.node.status import RUNNING, WAITING, claim_status
from rigrun.node.steps import (
    cache,
    ccache,
    cleanup,
    command,
    container,
    coverage,
    devices,
    gathered,
    image,
    inputs,
    nodes,
    ports,
    project,
    pycache,
    pytest,
    results,
    secrets,
    strays,
    submissions,
    tree,
    venv,
)

SET_UP = (
    devices.note_node,
    secrets.require,
    inputs.find,
    container.wake_engine,
    image.resolve,
    cache.claim,
    tree.create,
    gathered.copy,
    venv.prepare,
    pytest.install,
    pycache.restore,
    ccache.prepare,
    ports.take,
    nodes.rendezvous,
    submissions.track,
    coverage.redirect_counters,
    devices.take,
    project.restore,
)
TEAR_DOWN = (
    devices.leave,
    strays.check,
    pytest.uninstall,
    ccache.count,
    venv.check_vendor,
    project.check_kept,
    coverage.gather,
    cleanup.run_command,
    submissions.cancel,
    cleanup.name_survivors,
    results.copy_linked,
    results.keep_logs,
    inputs.check,
    secrets.scrub_files,
    results.find_stale,
    pycache.keep,
    tree.discard,
    secrets.scrub_tree,
    tree.seal,
    cache.complete,
    tree.link_by_name,
)
DUPLICATE = 75
Steps = Sequence[Callable[[Attempt], None]]


def supervise(
    job: Job, inherited: Mapping[str, str], secret_values: Mapping[str, str] | None, *, by_hand: bool = False
) -> int:
    """Returns an exit status for the scheduler. Without values, the secrets are read from their file."""
    try:
        status_file = claim_status(job.folder)
    except FileExistsError:  # if a submission timed out and was repeated, the later of the two ends here
        return DUPLICATE
    processes.become_supervisor_of(job.tag)
    values = secrets.take(job) if secret_values is None else secret_values
    attempt = Attempt(job, status_file, inherited, values, echoes=by_hand)
    _run(attempt, SET_UP)
    return _exit_status(attempt.outcome)


def _take_turns(attempt: Attempt) -> None:
    set_up = [attempt.lend_devices if step is devices.take else step for step in SET_UP]
    turns.take(attempt, lambda turn: _run(turn, set_up))


def _run(attempt: Attempt, set_up: Steps) -> None:
    attempt.record(WAITING)
    run_steps(attempt, set_up, (*TEAR_DOWN, _take_turns))
    _write_record(attempt)
    attempt.record(*attempt.outcome)


def run_steps(attempt: Attempt, set_up: Steps, tear_down: Steps) -> None:
    try:
        _set_up(attempt, set_up)
    except EndedEarly as early:
        attempt.outcome = early.outcome
    else:
        attempt.record(RUNNING)
        attempt.running_since = time.monotonic()
        run = nodes.run_on_each if attempt.job.has_ranks else command.run_job
        attempt.outcome = project.install(attempt) or run(attempt)
        _tear_down(attempt, tear_down)
    cache.release(attempt)
    stop_files.record_survivors(attempt.job.run, attempt.survivors)


def _set_up(attempt: Attempt, steps: Steps) -> None:
    if attempt.check_cancelled():
        raise EndedEarly(Reason.CANCELLED)
    try:
        for step in steps:
            step(attempt)
    except OSError as error:
        attempt.say(describe_error(error))
        raise EndedEarly(_reason_for(attempt, Reason.SETUP), describe_error(error)) from None
    if attempt.check_cancelled():
        raise EndedEarly(Reason.CANCELLED)


def _tear_down(attempt: Attempt, steps: Steps) -> None:
    for step in steps:
        try:
            step(attempt)
        except EndedEarly as early:  # noqa: PERF203
            attempt.fail(Reason(early.outcome.state))
        except OSError as error:
            attempt.fail(_reason_for(attempt, Reason.CLEANUP), describe_error(error))


def _write_record(attempt: Attempt) -> None:
    job = attempt.job
    try:
        write_record(job.folder, attempt.evidence._replace(sizes=hash_sizes(job.folder) if job.allocation else ""))
    except OSError as error:
        attempt.fail(_reason_for(attempt, Reason.CLEANUP), describe_error(error))


def _reason_for(attempt: Attempt, otherwise: Reason) -> Reason:
    return Reason.DISK_FULL if any(map(is_disk_full, (attempt.job.folder, attempt.job.work))) else otherwise


def _exit_status(outcome: Outcome) -> int:
    if outcome.has_passed:
        return 0
    return outcome.code if outcome.state == Reason.EXIT and outcome.code else 1


def supervise_script(script: str, folder: str = "") -> int:
    """A scheduler passes the attempt's folder. Run by hand, the job gets a new one, and the caller's secrets."""
    with open(script, "rb") as file:
        job = from_script(file.read())
    inherited = inherit(job.inherited, job.withheld)
    if folder:
        return supervise(job, inherited, None)
    import tempfile

    folder = tempfile.mkdtemp()
    os.mkdir(f"{folder}/files")
    job = job._replace(
        tag=processes.new_tag(),
        run=job.run._replace(folder=folder),
        folder=folder,
        work=with_place(job.work, os.urandom(7).hex()),
    )
    print(f"This attempt's log and files are in {folder}, and its tree is in {job.tree}", file=sys.stderr)
    return supervise(job._replace(keeps_tree=True), inherited, inherit(job.withheld), by_hand=True)
