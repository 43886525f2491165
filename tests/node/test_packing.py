"""How large a shared allocation is, which jobs fit into it, and when their ends count."""

import random
from types import SimpleNamespace

import pytest

from rigrun.node.allocation import Allocation, Backlog, Pack, Size, total
from rigrun.node.job import Devices, Run
from rigrun.node.packing import scheduler
from rigrun.node.packing.board import FINISHED, SIGNALLED, Board
from rigrun.node.packing.sizing import Offer, fits, size_for
from rigrun.node.reasons import Fault, Reason
from rigrun.node.schedulers.base import Phase, PollResult

NODE, ONE, NOTHING = Size(8, 64, 512), Size(1, 1), Size()
RUNNING = PollResult(Phase.RUNNING)


def job(need=ONE, count=1, excluded=(), timeout=3600, inside="", **asked):
    pack = Pack(2, "kind", need, Backlog(total([need] * count), Size(), need, timeout, timeout), inside=inside)
    return SimpleNamespace(allocation=Allocation("j", timeout, pack=pack, **asked), devices=Devices(excluded=excluded))


@pytest.mark.parametrize(
    ("first", "held", "size"),
    [
        (job(), NOTHING, Size(1, 1)),
        (job(count=100), NOTHING, Size(8, 8)),
        (job(count=10), Size(8, 8), Size(2, 2)),
        (job(Size(0.25, 1), 6), NOTHING, Size(2, 6)),
        (job(Size(1, 16, 10), 100), NOTHING, Size(4, 64, 40)),
        (job(excluded=["n1:0", "n1:1", "n2:0", "n3"]), NOTHING, Size(3, 1)),
    ],
)
def test_it_is_as_large_as_the_work_can_use(first, held, size):
    assert size_for(first, NODE, held) == size


def test_it_holds_any_job_that_a_node_does_and_no_more_than_a_node():
    dice = random.Random(0)
    for _ in range(500):
        need, held = (Size(*(dice.randint(1, most) for most in NODE)) for _ in range(2))
        size = size_for(job(need, dice.randint(1, 300)), NODE, dice.choice([held, NOTHING]))
        assert (size.holds(need), NODE.holds(size)) == (True, True), need


@pytest.mark.parametrize(
    ("waiting", "left", "does_fit"),
    [
        (job(is_timeout_stated=True), 4200, True),
        (job(is_timeout_stated=True), 4199, False),
        (job(timeout=21600), 3600, True),
        (job(timeout=21600), 3599, False),
        (job(timeout=21600, inside="7"), 60, True),
        (job(Size(9, 1)), 7200, False),
        (job(avoid=["n1"]), 7200, False),
    ],
)
def test_a_job_fits_by_its_time_its_size_and_its_node(waiting, left, does_fit):
    assert fits(waiting, Offer("kind", NODE, 7200, 0, ends=left, node="n1"), now=0) is does_fit


def _ended_by(reason):
    return PollResult(Phase.ENDED, fault=Fault(reason, ""))


@pytest.mark.parametrize(
    ("allocation", "end", "expected"),
    [
        (RUNNING, "", (Phase.ENDED, None)),
        (RUNNING._replace(is_ending=True), "", (Phase.RUNNING, None)),
        (_ended_by(Reason.PREEMPTED), FINISHED, (Phase.ENDED, None)),
        (_ended_by(Reason.PREEMPTED), SIGNALLED, (Phase.ENDED, Reason.PREEMPTED)),
        (_ended_by(Reason.TIMEOUT), SIGNALLED, (Phase.ENDED, Reason.PREEMPTED)),
        (_ended_by(Reason.OUT_OF_MEMORY), "", (Phase.ENDED, Reason.LOST)),
        (PollResult(Phase.ENDED, has_failed=True), "", (Phase.ENDED, Reason.LOST)),
        (PollResult(Phase.ABSENT), SIGNALLED, (Phase.ENDED, Reason.LOST)),
    ],
)
def test_a_pass_counts_only_if_the_allocation_ran_on(allocation, end, expected):
    result = scheduler._as_guest(allocation, end, has_finished=True)
    assert (result.phase, result.fault and result.fault.reason) == expected


def test_a_job_is_taken_once_and_never_after_it_was_withdrawn(tmp_path):
    run = Run(str(tmp_path), "1", "slurm")
    for part in ("queue", "claims"):
        (tmp_path / "pack" / part).mkdir(parents=True)
    one, other = Board(run), Board(run)
    assert [one.take("11", "19"), one.take("11", "19"), other.take("11", "18")] == [True, False, False]
    other.withdraw("12", 0)
    assert not one.take("12", "19")
