"""Test runs that stop early."""

import pytest

from rigrun.node.evidence.stops import early_stop
from tests.support.rig import BIN

TESTS = """
import os, pytest
@pytest.mark.parametrize("number", range(200))
def test(number):
    if number == 150:
        exec(os.environ["ACT"])
"""


def ctest(*numbers):
    return "".join(f"  {number}/3 Test  #{number}: t ...***Failed    0.00 sec\n" for number in numbers)


@pytest.mark.parametrize(
    ("log", "has_failures", "stop"),
    [
        ("\x1b[31m!!! stopping after 2 failures !!!\x1b[0m\r\n", True, "stopping after 2 failures"),
        ("!!! stopping after 2 failures !!!", False, None),
        ("!!! KeyboardInterrupt !!!", False, "KeyboardInterrupt"),
        ("!!! session-timeout: 5.0 sec exceeded !!!", False, "session-timeout: 5.0 sec exceeded"),
        ("warning: 3/5 tests were not run due to test failure", True, "3/5 tests were not run due to test failure"),
        ("test_a.py::test_KeyboardInterrupt FAILED", True, None),
        (ctest(1, 2), True, "ctest ran 2 of 3"),
        (ctest(1, 2, 1, 2, 3), True, "ctest ran 2 of 3"),
        (ctest(1, 2, 3, 1, 2, 3), True, None),
    ],
)
def test_a_runner_s_own_words_show_it(tmp_path, log, has_failures, stop):
    (tmp_path / "log").write_text(log)
    assert early_stop(tmp_path / "log", has_failures=has_failures) == stop


def test_pytest_that_stops_early_is_incomplete(rig):
    tests = rig.write("test_many.py", TESTS)
    run = f'{BIN}/pytest {tests} -qq -p no:cacheprovider --junitxml="$JOB_DIR/r.xml" -x'
    acts = {"fails": "1 / 0", "leaves": "pytest.exit('enough', 0)"}
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    rig.suite({name: {"run": run, "junit": "r.xml", "env": env | {"ACT": act}} for name, act in acts.items()})
    outcome = rig.run()
    assert outcome.verdicts == dict.fromkeys(acts, "incomplete")
    assert outcome.jobs["fails"]["message"].endswith("stopping after 1 failures")
    assert "ZeroDivisionError" in outcome.jobs["fails"]["lines"][0]
