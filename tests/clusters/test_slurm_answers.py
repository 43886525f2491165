"""States and ids that the lab cannot produce quickly, fed to the reader of a visit's answer."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigrun.execute.attempt import Attempt
from rigrun.execute.launchers.sighting import Sighting, Watched
from rigrun.load.cluster import Slurm

SETTINGS = Slurm(grace=60, queue_timeout=600)
ANSWERED = "answered"
RUNNING = "status\t7\trunning\t\t1.0\t42\tnode\t"
PASSED = "status\t7\texit\t0\t2.0\t42\tnode\t"


def row(state, job_id="123", comment="rigrun:7"):
    return f"queue\t{job_id}\t{state}\t{comment}\tNone"


def verdict(*lines, at=(0,)):
    """The launcher's reason after the same answer at each moment: `own` leaves it to the status, None is not over."""
    attempt = Attempt(job="s/a", number=1, tag="7", key="", folder="", on_slurm=True)
    watched = Watched(SimpleNamespace(timeout=3600), attempt, since=0)
    for now in at:
        watched.see(Sighting("".join(f"{line}\n" for line in ("id\t7\t123", *lines))), SETTINGS, now)
    return (watched.fault.reason if watched.fault else "own") if watched.is_over else None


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


@given(st.lists(st.text(st.characters(exclude_characters="\n"))))
def test_no_comment_on_another_job_ends_ours(comments):
    others = [row("CANCELLED", "9", f"x{comment}") for comment in comments]
    assert verdict(ANSWERED, *others, row("RUNNING"), RUNNING) is None
