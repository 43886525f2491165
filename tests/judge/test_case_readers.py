"""Readers that give test cases. Unless a test spells it out, unittest's output is the real thing."""

import io
import sys
import unittest
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigrun.judge.readers import Output, find_reader

RULE = "-" * 70


def fail_subtests(test):
    for number in range(3):
        with test.subTest(number=number):
            assert number == 1


def documented(test):
    """Its first line goes below its name."""


KINDS = {
    "pass": (lambda test: None, "passed"),
    "documented": (documented, "passed"),
    "fail": (lambda test: test.fail("1 != 2\nOK"), "failed"),
    "subtests": (fail_subtests, "failed"),
    "error": (lambda test: 1 / 0, "errored"),
    "skip": (lambda test: test.skipTest("it's ok"), "skipped"),
    "xfail": (unittest.expectedFailure(lambda test: test.fail()), "skipped"),
    "xpass": (unittest.expectedFailure(lambda test: None), "failed"),
}


def transcript(kinds, name="Ops", noise="", verbosity=2, **members):
    stream = io.StringIO()
    members |= {f"test_{at:02}": KINDS[kind][0] for at, kind in enumerate(kinds)}
    members = {"setUp": lambda test: stream.write(noise), "__module__": "ops"} | members
    suite = unittest.TestLoader().loadTestsFromTestCase(type(name, (unittest.TestCase,), members))
    unittest.TextTestRunner(stream, verbosity=verbosity).run(suite)
    return stream.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")

    def read(text, reader="unittest", **options):
        (folder / "log").write_bytes(text.encode())
        return find_reader(reader, options)(Output(log=folder / "log", files=folder))

    return read


def statuses(reading):
    return {case.name: case.status for case in reading.cases}


RUNS = st.lists(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=6), min_size=1, max_size=3)
NOISE = st.sampled_from(["", "fallback to cpu\n", "no newline", "\x1b[31mwarning\x1b[0m\r\n", "ERROR: x (y)\nOK\n"])


@given(RUNS, NOISE)
def test_every_test_of_verbose_runs_gets_its_result(read, runs, noise):
    reading = read("".join(transcript(kinds, f"Run{at}", noise) for at, kinds in enumerate(runs)))
    assert reading.problem is None
    assert [(case.classname, case.name, case.status) for case in reading.cases] == [
        (f"ops.Run{run}", f"test_{at:02}", KINDS[kind][1])
        for run, kinds in enumerate(runs)
        for at, kind in enumerate(kinds)
    ]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="older ones do not name an unexpected success")
@given(RUNS, NOISE)
def test_quiet_runs_give_the_same_counts(read, runs, noise):
    reading = read("".join(transcript(kinds, f"Run{at}", noise, verbosity=1) for at, kinds in enumerate(runs)))
    assert reading.problem is None
    assert Counter(case.status for case in reading.cases) == Counter(KINDS[kind][1] for run in runs for kind in run)


@given(st.data())
def test_a_run_that_is_cut_off_is_never_whole(read, data):
    text = transcript(["pass", "fail", "skip", "pass"])
    assert read(text[: data.draw(st.integers(0, text.rindex("FAILED")))]).problem


def test_a_quiet_run_that_exits_midway_is_incomplete(read):
    whole = transcript(["pass"], verbosity=1)
    assert read(f"{whole}..").problem.reason == read(f"{whole}.done\n", end="done").problem.reason == "incomplete"
    assert not read(f"{whole}...\ndone\n", end="done").problem


def test_a_failure_keeps_its_message_and_traceback(read):
    failed, skipped = read(transcript(["fail", "skip"]).replace("\n", "\r\n")).cases
    assert (failed.message, skipped.message) == ("AssertionError: 1 != 2", "it's ok")
    assert failed.output.startswith("Traceback")


def test_a_class_that_cannot_be_set_up_is_an_error(read):
    text = transcript(["pass"], setUpClass=classmethod(lambda _: 1 / 0)) + transcript(["pass"], "Next", verbosity=1)
    assert statuses(read(text)) == {"setUpClass": "errored", "test 1": "passed"}


def test_the_format_of_python_3_8(read):
    text = f"""test_a (m.C) ... ok
test_sub (m.C) ... test_z (m.C) ... ok

{"=" * 70}
FAIL: test_sub (m.C) (i=1)
{RULE}
AssertionError

{RULE}
Ran 3 tests in 0.001s

FAILED (failures=1)
"""
    assert statuses(read(text)) == {"test_a": "passed", "test_sub": "failed", "test_z": "passed"}


def test_a_failed_summary_counts_even_if_no_test_is_named(read):
    text = f"u.\n{RULE}\nRan 2 tests in 0.001s\n\nFAILED (unexpected successes=1)\n"
    assert statuses(read(text)) == {"test 1": "failed", "test 2": "passed"}


@pytest.mark.parametrize("verbosity", [1, 2])
def test_a_test_may_start_a_run_of_its_own(read, verbosity):
    reading = read(transcript(["pass", "fail"], noise=transcript(["pass"], "Inner", verbosity=verbosity)))
    assert reading.problem is None
    assert Counter(case.status for case in reading.cases) == {"passed": 3, "failed": 1}


def test_a_crash_is_not_hidden_by_a_later_run(read):
    reading = read("test_crash (m.C) ... Segmentation fault\n" + transcript(["pass"] * 2))
    assert (statuses(reading)["test_crash"], reading.problem.reason) == ("errored", "incomplete")


def test_a_count_past_the_limit_is_refused(read):
    assert "limit" in read(f"Ran {10**12} tests in 1s\n\nOK\n").problem.message


def test_cases_are_judged_and_reported_like_junit(rig):
    good, bad = transcript(["pass", "skip"]), transcript(["pass", "fail"])
    logs = {
        "good": (good + "END", 0, "passed"),
        "swallowed": (bad + "END", 0, "tests"),
        "honest": (bad + "END", 1, "tests"),
        "stopped": (bad, 1, "incomplete"),
        "left-early": (good, 0, "incomplete"),
        "crashed": (good, 139, "exit"),
        "all-skipped": (transcript(["skip"]) + "END", 0, "no-results"),
        "nothing": (transcript([]) + "END", 0, "no-results"),
    }
    reader = {"name": "unittest", "end": "END"}
    rig.suite(
        {
            name: {"env": {"LOG": log}, "run": f'echo "$LOG"; exit {code}', "reader": reader}
            for name, (log, code, _) in logs.items()
        }
    )
    run = rig.run()
    assert run.verdicts == {name: verdict for name, (*_, verdict) in logs.items()}
    assert run.report["totals"] == {"passed": 6, "failed": 7, "errored": 0, "skipped": 4, "flaky": 0}
    assert run.jobs["stopped"]["lines"] == ["ops.Ops.test_01: AssertionError: 1 != 2"]
    assert all("did not run" in run.jobs[name]["message"] for name in ("stopped", "crashed"))


def driver_log(planned, *lines):
    lines = (f"INFO: model nums: {planned}, chosen model num: {planned}", *lines)
    return "".join(f"2024-10-31 10:00:00 - {line}\n" for line in lines)


BEGAN = [f"INFO: model:{model}/config.py" for model in "abc"]
A_PASSED = "INFO: The running time of a/config.py :1 hours 2 mins 3 secs"


def test_one_iter_gives_each_model_its_time(read):
    reading = read(driver_log(1, BEGAN[0], A_PASSED), "one_iter")
    assert (reading.problem, [(case.status, case.seconds) for case in reading.cases]) == (None, [("passed", 3723)])


@pytest.mark.parametrize(
    ("command", "expected", "unknown"),
    [
        ("train mm/configs/b/config.py", ["passed", "failed", "errored"], 1),
        ("compare", ["passed", "errored", "errored"], 2),
    ],
)
def test_one_iter_blames_only_a_model_that_the_log_names(read, command, expected, unknown):
    reading = read(driver_log(5, *BEGAN, A_PASSED, f"ERROR: Error: [{command}]"), "one_iter")
    assert [case.status for case in reading.cases] == expected
    assert reading.problem.message == f"of 5 models, {unknown} have no result and 2 never began"


def test_one_iter_without_models_is_no_pass(read):
    assert read("2024-10-31 10:00:00 - WARNING: unknown device\n", "one_iter").problem.reason == "no-results"
    assert read(driver_log(2, BEGAN[0], A_PASSED), "one_iter").problem.reason == "incomplete"
