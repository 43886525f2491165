"""Splitting tests over shards, and telling from the records whether each ran once."""

import json
import pkgutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigrun.judge.pytest_cases import cases_of
from rigrun.node import pytest_plugin
from rigrun.node.evidence.sessions import gap_between, gaps_in, read_recorded
from rigrun.node.pytest_plugin import choice
from rigrun.node.pytest_plugin.records import Collection, Settings, write_collection
from rigrun.node.steps.pytest import FILES


def test_every_module_of_the_plug_in_is_installed():
    assert {module.name for module in pkgutil.iter_modules(pytest_plugin.__path__)} == set(FILES) - {"__init__"}


@given(st.dictionaries(st.text(max_size=4), st.floats(0.001, 100), max_size=30), st.integers(1, 8), st.randoms())
def test_shards_part_the_tests_evenly_in_whatever_order_each_collects_them(seconds, count, random):
    shards = [
        choice.of_shard(random.sample(list(seconds), len(seconds)), Settings(number, count, seconds))
        for number in range(1, count + 1)
    ]
    assert sorted(test for shard in shards for test in shard) == sorted(seconds)
    loads = [sum(map(seconds.get, shard)) for shard in shards]
    assert max(loads) - min(loads) <= max(seconds.values(), default=0) + 1e-9


def test_parameters_that_only_their_position_names_stay_in_one_shard():
    tests = [f"test[{size}-dtype{position}]" for size in (1, 2) for position in range(3)]
    families = {test: choice.family(test, ["size", "dtype"]) for test in tests}
    shards = [choice.of_shard(tests, Settings(number, 2), families) for number in (1, 2)]
    assert sorted(shards) == [tests[:3], tests[3:]]
    assert [choice.has_fixed_order(it) for it in ((1, "a"), [object()], object(), (1, None))] == [1, 1, 0, 0]


def test_paths_are_narrowed_both_ways():
    asked = ["/t/a/x.py::test[1]", "/t/ab", "/t/b"]
    assert choice.narrowed(["/t/a", "/t/b/y.py"], asked) == ["/t/a/x.py::test[1]", "/t/b/y.py"]


def test_tests_with_one_id_stay_apart():
    assert choice.unique("aba") == ["a", "b", "a #2"]


def recorded(attempt, tests, ran, to_run=None, size=None):
    (attempt / "pytest/1").mkdir(parents=True)
    write_collection(f"{attempt}/pytest/1", Collection("same", size or len(tests), list(tests), to_run, {}, 0, ""))
    lines = [json.dumps(line) for test, status in ran for line in (test, [status]) if line != [None]]
    (attempt / "pytest/1/7.jsonl").write_text("\n".join(lines) + '\n["pass')
    return read_recorded(attempt)


@pytest.mark.parametrize(
    ("ran", "gap"),
    [("ab", None), ("a", "never ran: b"), ("aba", "a ran more than once"), ("abc", "c ran, but had not been")],
)
def test_each_test_must_run_once(tmp_path, ran, gap):
    gaps = list(gaps_in(recorded(tmp_path, "ab", [(test, "passed") for test in ran])))
    assert [gap in found for found in gaps] == [True] * bool(gap)


def test_shards_must_neither_overlap_nor_leave_a_test_out(tmp_path):
    ab, bc, c, none = (recorded(tmp_path / f"s{it}", it, [], size=3) for it in ("ab", "bc", "c", ""))
    assert [bool(gap_between([ab, other])) for other in (c, bc, none)] == [False, True, True]


def test_only_a_pass_on_the_retry_clears_a_failure(tmp_path):
    recorded(tmp_path / "1", "abcde", zip("abcde", ["passed", *["failed"] * 4], strict=True))
    retry = recorded(tmp_path / "2", "abcde", [("b", "passed"), ("c", "skipped"), ("d", None)], list("bcde"))
    assert [(case.status, case.flaky) for case in cases_of(retry)] == [
        ("passed", False),
        ("passed", True),
        ("failed", False),
        ("errored", False),
        ("failed", False),
    ]
