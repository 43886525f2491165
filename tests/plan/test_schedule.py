import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigrun.load.suite import JobSpec
from rigrun.node.schedule import Capacity, Schedule
from rigrun.plan.job import Job


def job(name, needs=(), cluster="a", after=(), **spec):
    spec, needs, after = JobSpec(run="true", **spec), tuple(map(str, {*needs, *after})), tuple(map(str, after))
    return Job(id=str(name), suite="s", name=str(name), cluster=cluster, needs=needs, after=after, spec=spec)


def schedule_of(jobs, slots=1, devices=0, seconds=None):
    return Schedule(jobs, {"a": Capacity(slots, devices)}, None, seconds or {})


def start_order(schedule):
    started = list(schedule.take())
    for running in started:
        schedule.finish(running, passed=True)
        started.extend(schedule.take())
    assert schedule.done
    return [running.id for running in started]


@st.composite
def graphs(draw):
    return [
        job(
            number,
            draw(st.sets(st.integers(0, number - 1), max_size=2)) if number else (),
            after=draw(st.sets(st.integers(0, number - 1), max_size=1)) if number else (),
            cluster=draw(st.sampled_from("ab")),
            devices=draw(st.integers(0, 4)),
            exclusive=draw(st.integers(0, 5)) == 5,
        )
        for number in range(draw(st.integers(1, 12)))
    ]


@given(graphs(), st.integers(1, 4), st.none() | st.integers(1, 5), st.randoms(use_true_random=True))
def test_limits_and_needs_hold_and_a_failure_blocks_only_dependants(jobs, slots, limit, random):
    schedule = Schedule(jobs, dict.fromkeys("ab", Capacity(slots, 4)), limit, {})
    running, ended = [], {}
    while not schedule.done:
        running += schedule.take()
        assert 0 < len(running) <= (limit or len(jobs))
        assert all(ended[need] == "passed" or need in one.after for one in running for need in one.needs)
        for cluster in "ab":
            here = [one.spec for one in running if one.cluster == cluster]
            assert len(here) <= (1 if any(spec.exclusive for spec in here) else slots)
            assert sum(spec.devices for spec in here) <= 4
        one = running.pop(random.randrange(len(running)))
        assert one.id not in ended
        ending = random.choice(["passed", "passed", "passed", "failed", "again"])
        if ending == "again":
            schedule.retry(one)
        else:
            ended[one.id] = ending
            ended |= {other.id: "blocked" for other in schedule.finish(one, passed=ending == "passed")}
    for one in jobs:
        assert (ended[one.id] == "blocked") == any(ended[need] != "passed" for need in {*one.needs} - {*one.after})


@given(graphs(), st.lists(st.integers(1, 100), min_size=12, max_size=12))
def test_the_longest_remaining_path_goes_first(graph, lengths):
    jobs = [job(one.id, one.needs) for one in graph]
    seconds = {one.id: length for one, length in zip(jobs, lengths, strict=False)}
    paths = {}
    for one in reversed(jobs):
        paths[one.id] = seconds[one.id] + max((paths[o.id] for o in jobs if one.id in o.needs), default=0)
    order = start_order(schedule_of(jobs, seconds=seconds))
    for at, name in enumerate(order):
        ready = [one.id for one in jobs if one.id in order[at:] and set(one.needs) <= set(order[:at])]
        assert paths[name] == max(map(paths.get, ready))


@pytest.mark.parametrize("large", [{"devices": 4}, {"exclusive": True}])
def test_small_jobs_do_not_starve_a_large_one(large):
    jobs = [job("build"), job("large", ["build"], **large), *(job(number, devices=1) for number in range(50))]
    assert start_order(schedule_of(jobs, slots=4, devices=4)).index("large") == 4


@pytest.mark.parametrize("needs_of", [lambda number: [number - 1], lambda number: [0]], ids=["chain", "fan"])
def test_work_grows_in_step_with_the_plan(needs_of):
    def calls(size):
        jobs = [job(0), *(job(number, needs_of(number)) for number in range(1, size))]
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            assert len(start_order(schedule_of(jobs, slots=2))) == size
            failing = schedule_of(jobs)
            assert len(failing.finish(next(failing.take()), passed=False)) == size - 1
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(10_000) < 11 * calls(1000)
