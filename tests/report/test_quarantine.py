import subprocess
from pathlib import Path

import pytest

from rigrun.errors import UserError
from rigrun.judge.ending import why_unfinished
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


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def known(until="2999-01-01", **names):
    return KnownBad(reason="<b>driver</b> | 580", until=until, **names)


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
        ("(cd / && false -n $(echo 2)) | cat", True),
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
    fields = dict.fromkeys(set(Job._fields) - set(Job._field_defaults)) | {"folder": tmp_path, "command": command}
    assert subprocess.run(bash(_own_command(Job(**fields, has_results=True))), check=False).returncode
    assert (not why_unfinished(JobSpec(run=command), tmp_path)) == is_finished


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
            "unit": {"run": tests, "junit": "r.xml"},
            "next": {"from": "unit", "run": "test -e made"},
            "broken": {"run": "false"},
            "dirty": {"run": tests, "junit": "r.xml", "cleanup": "false"},
            "early": {"run": f"{tests}; echo more", "junit": "r.xml"},
        }
    )
    entry = {"reason": "driver 580", "until": "2999-01-01"}
    rig.write("ci/quarantine.yaml", [{"test": "bad", **entry}, {"test": "good", **entry}, {"job": "broken", **entry}])
    early = rig.run()
    assert (early.status, len(early.report["why_not_ok"])) == (1, 2)
    assert "for the reason 'cleanup'" in early.report["why_not_ok"][0]
    assert "stopped before its end" in early.report["why_not_ok"][1]

    run = rig.run("--only", "next", "--only", "broken")
    assert (run.status, run.verdicts) == (0, {"unit": "passed", "next": "passed", "broken": "exit"}), run.output
    assert "2 failed (2 quarantined)" in run.output
    assert "good (driver 580; until 2999-01-01): has been passing for 2 runs" in run.output

    rig.write("ci/quarantine.yaml", [{"job": "broken", **entry}])
    again = rig.run("--resume", run.folder)
    assert (again.status, again.verdicts["unit"]) == (1, "tests")


def test_a_quarantined_crash_stops_neither_shards_nor_fail_fast_nor_counts_as_last_failed(rig):
    tests = "import os\ndef test_crash(): os.abort()\ndef test_a(): pass\ndef test_b(): pass"
    jobs = {"unit": {"pytest": {"shards": 3}}, "broken": {"run": "false", "pytest": False}}
    write_project(rig, {"test_x.py": tests}, jobs | {"next": {"needs": "unit", "run": "true", "pytest": False}})
    entry = {"reason": "driver 580", "until": "2999-01-01"}
    rig.write("ci/quarantine.yaml", [{"test": "test_x.py::test_crash", **entry}, {"job": "broken", **entry}])
    run = rig.run("--fail-fast")
    assert (run.status, run.verdicts["next"], run.report["quarantined"]) == (0, "passed", 2), run.output
    assert "nothing to run" in rig.run("--last-failed").output


def test_a_later_check_takes_the_cover_off_a_job():
    entry = known(test="a")
    vanished = job("job", "failed", reason=Reason.TESTS_VANISHED, quarantined=(entry,))
    assert with_cover(vanished, [entry]).quarantined == ()
