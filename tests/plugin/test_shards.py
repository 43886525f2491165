"""How `shards` changes a plan."""

import pytest

from rigrun.errors import UserError
from rigrun.load.suite import JobSpec, Pytest
from rigrun.load.values import shards
from rigrun.plan.job import Job
from rigrun.plan.select import Failure, name_matcher, select_failed
from rigrun.plan.shards import with_shards


def job(name, count=1, reader=None, **fields):
    spec = JobSpec(run="pytest", pytest=Pytest(shards=count), reader=reader)
    return Job(id=f"s/{name}", suite="s", name=name, spec=spec, cluster="local", **fields)


def planned(*jobs):
    return with_shards(list(jobs), lambda _: 3)


def test_what_needs_a_job_needs_all_its_shards_and_patterns_fit_them():
    *parts, last = planned(job("t[fp8]", "auto"), job("next", needs=("s/t[fp8]",)))
    assert last.needs == tuple(it.id for it in parts) == ("s/t[fp8,1/3]", "s/t[fp8,2/3]", "s/t[fp8,3/3]")
    assert all(name_matcher(pattern)("s", parts[1].name) for pattern in ("t", "t[fp8]", "s/t[fp8]", "t[fp8,2/3]"))


def test_few_failed_tests_take_few_shards():
    failures = {"s/a": Failure(("x",)), "s/b": Failure(("x",), is_whole=True)}
    jobs = planned(*select_failed([job(name, 2) for name in "abc"], failures))
    assert {it.name: it.only_tests for it in jobs} == {"a": ("x",), "b[1/2]": (), "b[2/2]": ()}


@pytest.mark.parametrize(
    ("jobs", "words"),
    [
        ([job("t", 2), job("u", parent="s/t")], "cannot start 'from' t"),
        ([job("t", 2, reader="json")], "its 'reader' needs"),
        ([job("t[a]", 2), job("t[a,1/2]")], "name of a shard"),
    ],
)
def test_what_shards_rule_out_is_refused(jobs, words):
    with pytest.raises(UserError, match=words):
        planned(*jobs)


@pytest.mark.parametrize("text", ["0", "1000", "1.5", "all", ""])
def test_a_number_of_shards_is_checked(text):
    with pytest.raises(ValueError, match="from 1 to 999"):
        shards(text)
