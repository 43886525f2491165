import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from rigrun.errors import UserError
from rigrun.judge.ending import why_unfinished, with_stops
from rigrun.judge.junit import Case, write_cases
from rigrun.judge.quarantine import with_cover
from rigrun.load.quarantine import read_quarantine
from rigrun.load.suite import JobSpec
from rigrun.node.job import Job
from rigrun.node.shell import bash
from rigrun.node.steps.command import _own_command
from rigrun.report.merge import merge_reports
from rigrun.results import KnownBad, Reason
from tests.report.samples import finish, job, junit
from tests.support.pytest_projects import write_project
from tests.support.rig import BIN


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def known(until="2999-01-01", **names):
    return KnownBad(reason="<b>driver</b> | 580", until=until, **names)


def has_failed(command, folder):
    fields = dict.fromkeys(set(Job._fields) - set(Job._field_defaults)) | {"folder": folder, "command": command}
    return subprocess.run(bash(_own_command(Job(**fields, has_results=True))), check=False).returncode


def merge(pattern, *entries):
    return merge_reports([str(pattern)], Path("out"), quarantine=entries)


@pytest.mark.parametrize(
    ("entry", "state"),
    [
        (known(test="*test_flash*"), "failing"),
        (known(test="test_flash[*]"), "failing"),
        (known(test="tests/test_a.py::TestB::test_flash[a/b]"), "failing"),
        (known(test="tests/test_a.py"), "failing"),
        (known(test="test_flash"), "not run"),
        (known(test="test_flash[a]"), "not run"),
        (known(test="test_a*"), "not run"),
        (known(test="*test_flash*", job="unit"), "not run"),
        (known(job="unit"), "not run"),
        (known(test="test_good"), "passing"),
        (known(test="*test_flash*", until="2020-01-01"), "expired"),
    ],
)
def test_an_entry_covers_what_it_names_until_its_date(entry, state):
    write_cases(Path("a.xml"), "unit", [Case("test_good"), Case("test_flash[a/b]", "tests.test_a.TestB", "failed")])
    report = merge("a.xml", entry)
    is_covered = state == "failing"
    assert (report.ok, report.quarantined, report.quarantine[0].state) == (is_covered, is_covered, state)
    assert (report.totals.failed, len(report.failures)) == (1, not is_covered)
    assert ("### Quarantine" in Path("out/report.md").read_text()) == (state != "not run")


@pytest.mark.parametrize(
    "cases",
    [
        [Case("test_bad", status="failed")],
        [Case("test_good"), Case("test_bad", status="failed"), Case("test_other", status="failed")],
        [Case("test_good"), Case("test_bad", status="errored", message="collection failure")],
        [Case("test_good"), Case("test_bad", status="errored", message='failed on teardown with "leak"')],
        [Case("test_good"), Case("test_bad", status="failed", message="worker 'gw0' crashed while running it")],
    ],
)
def test_it_hides_nothing_else(cases):
    write_cases(Path("a.xml"), "unit", cases)
    assert not merge("a.xml", known(test="test_bad")).ok


@pytest.mark.parametrize(
    ("status", "reason", "ok"),
    [
        ("failed", Reason.TIMEOUT, True),
        ("failed", Reason.KEPT_SECRET, False),
        ("errored", Reason.CANCELLED, False),
        ("errored", Reason.NODE_FAILURE, False),
    ],
)
def test_a_job_is_covered_for_its_own_faults(tmp_path, status, reason, ok):
    tests = junit(tmp_path / "r", passed=1, failed=1)
    jobs = job("bad[1]", status, reason=reason), job("bad[2]", status, reason=reason, junit=tests)
    assert finish(tmp_path / "r", job("good"), *jobs, quarantine=(known(job="bad"),)).ok == ok
    assert merge("r").ok == ok


def test_a_runs_entries_reach_no_other_run_and_expire_in_a_merge(tmp_path, monkeypatch):
    jobs = job("good"), job("bad", "failed", reason=Reason.EXIT)
    finish(tmp_path / "runs/a", *jobs, quarantine=(known(job="bad"),))
    finish(tmp_path / "runs/b", *jobs)
    assert (merge("runs").ok, merge("runs").quarantined, merge("runs", known(job="bad")).ok) == (False, 1, True)
    monkeypatch.setattr(KnownBad, "has_expired", True)
    assert not merge("runs/a").ok


@pytest.mark.parametrize(
    ("command", "is_finished"),
    [
        ("true; false  'a  b' >/dev/null 2>&1  # tests", True),
        ("cd / && A=1 false \\\n  x | cat\n", True),
        ("false || status=$?\ntrue\nexit $status", True),
        ("exec false", True),
        ("false; true", False),
        ("false; false", False),
        ("false && true", False),
        ("false || exit 1\ntrue", False),
        ("false || exit 1\ntrue\nexit 0", False),
        ("false\ntrue\nexit 0", False),
        ("false || true; test -e /absent", False),
        ("for part in a b; do false; done", False),
        ("trap true EXIT; false; true; exit 0", False),
        ("(cd / && false -n $(sleep 1)) | cat", True),  # a failure at once would stop bash before it starts `cat`
        ("(false -n $(sleep 1)) | false", False),
        ("(cd / && false && true)", False),
        ("{ false; true; } 2>&1 | cat", False),
        ("out=$(false; true)", False),
        ("false | false", False),
        ('status=0\nfalse || status=$?\nexit "$status"', True),
        ("false || status=$?\nfalse || status=$?\nexit $status", False),
        ("false || true\nfalse || status=$?\nexit $status", False),
        ("false || status=$?\nif true; then status=1; fi\nexit $status", False),
        ("false pytest -q -x >/dev/null", False),
        ("false pytest -rx", True),
    ],
)
def test_a_command_that_stopped_early_is_noticed(tmp_path, command, is_finished):
    assert has_failed(command, tmp_path)
    assert (not why_unfinished(JobSpec(run=command, test_runner=True), tmp_path)) == is_finished


@pytest.mark.parametrize(
    ("command", "is_runner"),
    [
        ("ctest -R 'a|b;c' --output-junit \"$JOB_DIR/r.xml\" 2>&1 |\n cat", True),
        ("true\nA=$(echo a b) timeout 5 ctest \\\n -V  # all", True),
        ("(cd . && python -m unittest)", True),
        ("python -m pytest", False),
        ("./ctest", False),
        ("ctest || status=$?\ntrue\nexit $status", True),
        ("exec ctest", True),
        ("./ci.sh", False),
        ("./ci.sh pytest", False),
        ("timeout 5 ./ci.sh -m pytest", False),
        ("./ctest.sh", False),
        ("./ci.sh || status=$?\nexit $status", False),
        ("exec ./ci.sh", False),
        ("python run_tests.py", False),
    ],
)
def test_only_a_known_runner_is_trusted_to_have_finished(tmp_path, monkeypatch, command, is_runner):
    for name in ("ctest", "python", "ci.sh", "ctest.sh"):
        (tmp_path / name).symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert has_failed(command, tmp_path)
    assert (not why_unfinished(JobSpec(run=command), tmp_path)) == is_runner


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test: a", "expected a list"),
        ("\n- {test: a, reason: b}", "yaml:2: the key 'until' is missing"),
        ("- {test: '*', reason: b, until: 2027-01-01}", "more than wildcards"),
        ("- {test: '', job: a, reason: b, until: 2027-01-01}", "empty"),
        ("- {test: a, reason: '', until: 2027-01-01}", "needs a 'reason'"),
        ("- {test: a, reason: b, until: never}", "takes a day"),
        ("- {test: a, reason: b, until: 2027-02-30}", "out of range"),
    ],
)
def test_a_bad_file_is_refused(text, message):
    Path("ci").mkdir()
    Path("ci/quarantine.yaml").write_text("# none yet\n")
    assert read_quarantine() == ()
    Path("ci/quarantine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_quarantine()


def test_a_run_goes_on_past_quarantined_failures(rig):
    cases = '<testcase name="good"/><testcase name="bad"><failure/></testcase>'
    tests = f"""echo '<testsuite>{cases}</testsuite>' >"$JOB_DIR/r.xml"; touch made; false"""
    rig.suite(
        {
            "unit": {"run": tests, "junit": "r.xml", "test_runner": True},
            "script": {"run": tests, "junit": "r.xml"},
            "next": {"from": "unit", "run": "test -e made"},
            "broken": {"run": "false"},
            "dirty": {"run": tests, "junit": "r.xml", "cleanup": "false"},
            "early": {"run": f"{tests}; echo more", "junit": "r.xml"},
        }
    )
    entry = {"reason": "driver 580", "until": "2999-01-01"}
    rig.write("ci/quarantine.yaml", [{"test": "bad", **entry}, {"test": "good", **entry}, {"job": "broken", **entry}])
    early = rig.run()
    assert (early.status, len(early.report["why_not_ok"])) == (1, 3)
    for why in ("for the reason 'cleanup'", "stopped before its end", "may have stopped"):
        assert why in str(early.report["why_not_ok"])

    run = rig.run("--only", "next", "--only", "broken")
    assert (run.status, run.verdicts) == (0, {"unit": "passed", "next": "passed", "broken": "exit"}), run.output
    assert "2 failed (2 quarantined)" in run.output
    assert "good (driver 580; until 2999-01-01): has been passing for 2 runs" in run.output

    rig.write("ci/quarantine.yaml", [{"job": "broken", **entry}])
    again = rig.run("--resume", run.folder)
    assert (again.status, again.verdicts["unit"]) == (1, "tests")
    rig.write("ci/quarantine.yaml", [{"test": "bad", **entry}, {"job": "broken", **entry}])
    covered = rig.run("--resume", run.folder)
    assert (covered.status, covered.jobs["unit"]["flaky"]) == (0, False)


def test_a_quarantined_crash_stops_neither_shards_nor_fail_fast_nor_counts_as_last_failed(rig):
    tests = "import os\ndef test_crash(): os.abort()\ndef test_a(): pass\ndef test_b(): pass"
    jobs = {"unit": {"pytest": {"shards": 3}}, "broken": {"run": "false", "pytest": False}}
    write_project(rig, {"test_x.py": tests}, jobs | {"next": {"needs": "unit", "run": "true", "pytest": False}})
    entry = {"reason": "driver 580", "until": "2999-01-01"}
    rig.write("ci/quarantine.yaml", [{"test": "test_x.py::test_crash", **entry}, {"job": "broken", **entry}])
    run = rig.run("--fail-fast")
    assert (run.status, run.verdicts["next"], run.report["quarantined"]) == (0, "passed", 2), run.output
    assert "nothing to run" in rig.run("--last-failed").output
    rig.write("ci/quarantine.yaml", [{"job": "broken", **entry}])
    failed = rig.run("--last-failed")
    assert failed.verdicts == {"unit": "tests"}
    rig.write("ci/quarantine.yaml", [{"test": "test_crash", **entry}, {"job": "broken", **entry}])
    assert "nothing to run" in rig.run("--last-failed").output


def test_a_script_goes_on_past_a_quarantined_test_and_its_other_failures_count(rig):
    files = {
        "test_x.py": "import os\ndef test_bad(): assert 0\ndef test_crash(): os.abort()\ndef test_good(): pass",
        "ci.sh": 'set -e; pytest $OPTIONS; touch "$JOB_DIR/end"; $LAST',
        "veto.py": "def pytest_sessionfinish(session): session.exitstatus = 1",
    }
    jobs = {
        "stops": {"run": "OPTIONS=-x sh ci.sh"},
        "xdist": {"run": "OPTIONS='-p xdist -n 2 -x' sh ci.sh"},
        "lint": {"run": "LAST=false sh ci.sh", "test_runner": True},
        "veto": {"run": "python -m pytest -p veto -k 'not crash'"},
    }
    write_project(rig, files, jobs)
    entry = {"reason": "driver 580", "until": "2999-01-01"}
    rig.write("ci/quarantine.yaml", [{"test": name, **entry} for name in ("test_bad", "test_crash")])
    run = rig.run()
    assert (run.status, run.verdicts) == (1, {"stops": "passed", "xdist": "passed", "lint": "tests", "veto": "tests"})
    assert len(list(run.folder.glob("jobs/*/*/1/files/end"))) == 3


SHARED = """import pytest
@pytest.fixture(scope="module", autouse=True)
def shared():
    yield
    raise MemoryError
def test_good(): pass
def test_bad(): assert 0
"""


def test_pytest_goes_on_in_a_job_with_only_junit_and_nothing_else_is_excused(rig):
    files = {
        "test_x.py": "def test_good(): pass\ndef test_bad(): assert 0\ndef test_last(): pass",
        "shared.py": SHARED,
        "veto.py": "def pytest_sessionfinish(session): session.exitstatus = 1",
    }
    commands = {
        "hidden": "PYTEST_ADDOPTS=-x python -u -m pytest $JUNIT >/dev/null; true",
        "xdist": "pytest -x -n 1 $JUNIT",
        "veto": "python -m pytest -p veto $JUNIT",
        "shared": "pytest shared.py $JUNIT",
        "unreached": f"{BIN}/pytest $JUNIT",
        "unharmed": "test -z ${PYTHONPATH-}; pytest --junitxml=inner.xml || pytest -k good $JUNIT",
    }
    jobs = {
        name: {"run": run.replace("$JUNIT", "--junitxml=$JOB_DIR/r.xml"), "junit": "r.xml", "pytest": False}
        for name, run in commands.items()
    }
    write_project(
        rig, files, jobs | {"recorded": {"run": "pytest shared.py"}}, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""}
    )
    rig.write("ci/quarantine.yaml", [{"test": "test_bad", "reason": "driver 580", "until": "2999-01-01"}])
    run = rig.run()
    red = dict.fromkeys(["veto", "shared", "unreached", "recorded"], "tests")
    assert run.verdicts == dict.fromkeys(commands, "passed") | red, run.output
    assert (run.jobs["hidden"]["tests"], run.jobs["xdist"]["tests"]) == (3, 3)
    assert not any(rig.run("--only", name).report["ok"] for name in ("shared", "recorded"))


@pytest.mark.parametrize(
    ("command", "env", "log", "outcome"),
    [
        ("python -m xmlrunner -vf tests || true", {}, "", "incomplete"),
        ("python -m unittest discover \\\n --failfast", {}, "", "incomplete"),
        ("gotestsum", {"GOFLAGS": "-failfast"}, "", "incomplete"),
        ("ctest -Q --stop-on-failure", {}, "", "incomplete"),
        ("ctest --preset ci >out", {}, "", "unfinished"),
        ("ctest --preset ci", {}, "2/2 Test #2: b", "covered"),
        ("cargo nextest run --no-fail-fast", {}, "Summary [1s]", "covered"),
        ("python -m unittest -v && rm -f x  # not --failfast", {}, "", "covered"),
    ],
)
def test_a_stop_that_leaves_no_trace_is_not_covered(tmp_path, command, env, log, outcome):
    (tmp_path / "log").write_text(log)
    planned = SimpleNamespace(spec=JobSpec(run=command), env=env)
    result = with_stops(job("job", "failed", reason=Reason.TESTS), planned, tmp_path)
    assert outcome == ("unfinished" if result.unfinished else {"tests": "covered"}.get(result.reason, result.reason))


def test_a_later_check_takes_the_cover_off_a_job():
    entry = known(test="a")
    vanished = job("job", "failed", reason=Reason.TESTS_VANISHED, quarantined=(entry,))
    assert with_cover(vanished, [entry]).quarantined == ()
