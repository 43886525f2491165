"""States and ids that the lab cannot produce quickly, fed to Slurm's module and the tracker."""

import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigrun.node import commands, watcher
from rigrun.node.events import Progress
from rigrun.node.job import Run
from rigrun.node.schedulers import slurm
from rigrun.node.schedulers.slurm.client import Listed
from rigrun.node.status import read_status
from rigrun.node.tracking import Tracker, Watch, poll

ANSWERED = "answered\t"
RUNNING = "status\trunning\t\t1.0\t42\tnode\t"
PASSED = "status\texit\t0\t2.0\t42\tnode\t"


def row(state, job_id="123", comment="rigrun:7", reason="None", partition="gpu"):
    return "\t".join(
        ["squeue", *Listed(job_id, state, reason, partition, "n1", "login", "1", "1", "", "/", "", comment)]
    )


def verdict(*lines, at=(0,)):
    """The reason after the same answers at each moment: `own` leaves it to the status, and None is not over."""

    def said(by):
        return "".join(line.partition("\t")[2] + "\n" for line in lines if line.startswith(f"{by}\t"))

    def answer(command, *_):
        output = (
            said("squeue") if command[0] == "squeue" else said("accounted").replace("\t", "|").replace("\n", "|n1\n")
        )
        return commands.Completed(int(ANSWERED not in lines), output.encode(errors="replace"), b"")

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(commands, "run", answer),
        mock.patch.object(watcher, "is_disk_full", return_value=said("free") == "0\n"),
    ):
        Path(folder, "slurm_id").write_text("123\n")
        if said("status"):
            Path(folder, "status").write_text(said("status"))
        tracker = Tracker(Watch(Run(folder, "", "slurm"), "7", folder, "", "slurm", 3600, 600, 60), now=0)
        for now in at:
            tracker.update(poll(slurm, {"7": folder})["7"], read_status(folder), now)
        fault = watcher.describe_end(tracker).fault
    return (fault.reason if fault else "own") if tracker.is_over else None


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ("COMPLETED", "own"),
        ("FAILED", "lost"),
        ("TIMEOUT", "timeout"),
        ("DEADLINE", "timeout"),
        ("OUT_OF_MEMORY", "out-of-memory"),
        ("NODE_FAIL", "node-failure"),
        ("BOOT_FAIL", "node-failure"),
        ("PREEMPTED", "preempted"),
        ("CANCELLED", "cancelled"),
        ("COMPLETING", None),
        ("SOME_NEW_STATE", None),
    ],
)
def test_an_exit_status_of_zero_needs_slurms_word_too(state, reason):
    assert verdict(ANSWERED, row(state), PASSED) == reason


@pytest.mark.parametrize("job_id", ["123", "123+0", "123_4", "123_[0-5%3]"])
def test_every_form_of_id_is_matched_when_the_site_replaced_the_comment(job_id):
    assert verdict(ANSWERED, row("RUNNING", job_id, "site"), RUNNING, at=(0, 1, 100)) is None
    assert verdict(ANSWERED, row("TIMEOUT", job_id, "site"), PASSED) == "timeout"
    assert verdict(ANSWERED, f"accounted\t{job_id}\tOUT_OF_MEMORY", RUNNING) == "out-of-memory"


def test_other_jobs_and_steps_say_nothing_about_ours():
    assert verdict(ANSWERED, row("CANCELLED", "1234", "rigrun:77"), "accounted\t123.batch\tCANCELLED", PASSED) == "own"


def test_one_part_that_slurm_ended_is_the_verdict():
    assert verdict(ANSWERED, row("COMPLETED", "123+0"), row("OUT_OF_MEMORY", "123+1"), PASSED) == "out-of-memory"


def test_a_twin_does_not_count():
    assert verdict(ANSWERED, row("PENDING", "124"), row("CANCELLED"), PASSED) == "cancelled"
    assert verdict(ANSWERED, row("PENDING", "124"), row("COMPLETED"), PASSED) == "own"
    assert verdict(ANSWERED, row("FAILED", "124"), row("COMPLETED"), PASSED) == "own"


def test_absence_is_a_verdict_only_after_the_grace_period():
    stale = "accounted\t123\tREQUEUED"
    assert verdict(ANSWERED, stale, RUNNING, at=(0, 59)) is None
    assert verdict(ANSWERED, stale, RUNNING, at=(0, 60)) == "lost"
    assert verdict(ANSWERED, "free\t0", RUNNING, at=(0, 60)) == "disk-full"


def test_a_silent_controller_is_not_an_empty_queue():
    assert verdict(RUNNING, at=(0, 1000)) is None
    assert verdict(PASSED, at=(0, 100)) is None


def test_the_queue_timeout_spares_a_job_that_has_just_started():
    assert verdict(ANSWERED, row("PENDING"), at=(601,)) == "queue-timeout"
    assert verdict(ANSWERED, row("RUNNING"), at=(601,)) is None


@pytest.mark.parametrize(
    ("reason", "partition", "ending"),
    [
        ("PartitionTimeLimit", "gpu", "submit"),
        ("QOSMaxWallDurationPerJobLimit", "gpu", "submit"),
        ("AssocMaxGRESPerJob", "gpu", "submit"),
        ("QOSMinGRES", "gpu", "submit"),
        ("PartitionTimeLimit", "short,long", None),
        ("QOSMaxJobsPerUserLimit", "gpu", None),
        ("AssocGrpGRES", "gpu", None),
        ("Resources", "gpu", None),
    ],
)
def test_only_a_reason_that_cannot_clear_ends_the_wait(reason, partition, ending):
    assert verdict(ANSWERED, row("PENDING", reason=reason, partition=partition)) == ending


@pytest.mark.parametrize(("status", "most"), [(RUNNING, 2), ("", 3)])
def test_a_quiet_half_minute_has_few_polls(status, most):
    watching = watcher.Watcher.__new__(watcher.Watcher)  # without its thread
    state = {"_scheduler": slurm, "_trackers": {}, "_finished": {}, "_polled": 0, "_submitted": 0, "_credit": 0}
    vars(watching).update(state, _complaint="", _reported={"7": Progress("7", "", status)})
    polls = []
    while (due := watching._next_poll()) < 30:
        polls.append(due)
        watching._polled = due
    assert 1 <= len(polls) <= most
    assert due - polls[-1] <= 20


@given(st.lists(st.text(st.characters(exclude_characters="\n"))))
def test_no_comment_on_another_job_ends_ours(comments):
    others = [row("CANCELLED", "9", f"x{comment}") for comment in comments]
    assert verdict(ANSWERED, *others, row("RUNNING"), RUNNING) is None
