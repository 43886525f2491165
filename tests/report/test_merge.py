import shutil
from pathlib import Path

import junitparser
import pytest
from lxml import etree
from msgspec.structs import astuple

from rigrun.errors import UserError
from rigrun.judge.junit import Case, parse, write_cases
from rigrun.report import collect, tally
from rigrun.report.merge import merge_reports
from rigrun.results import Selection
from tests.report.samples import finish, job, junit
from tests.support.needs import need_shared


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def merge(*patterns, out="out", **options):
    return merge_reports([str(pattern) for pattern in patterns], Path(out), **options)


def loose(path, passed=1, *others):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_cases(Path(path), "unit", [*(Case(f"t{n}") for n in range(passed)), *others])
    return path


def read_again(path):
    """The totals by a copy that has no report.json beside it."""
    return merge(shutil.copy(path, "copy.xml"), out="again")


def test_a_file_reached_twice_counts_once():
    loose("in/deep/a[1].XML", 2)
    loose("in/b.xml", 3)
    Path("in/link.xml").symlink_to("b.xml")
    Path("in/deep/loop").symlink_to("..")
    Path("in/notes.txt").write_text("not asked for")
    report = merge("in", "in/deep/a[1].XML", "in/*.xml", Path("in/b.xml").resolve())
    assert (report.ok, report.totals.passed) == (True, 5)


@pytest.mark.parametrize("pattern", ["absent.xml", "absent/*.xml", "empty", ""])
def test_a_pattern_that_matches_nothing_is_an_error(pattern):
    Path("empty").mkdir()
    assert not merge(pattern).ok
    report = merge(pattern, loose("a.xml", 99), min_rate=0.5)
    assert (report.ok, report.totals.errored, report.unreadable[0].file) == (False, 1, pattern)


def test_a_large_file_that_is_cut_short_leaves_no_case_behind(monkeypatch):
    monkeypatch.setattr(parse, "PIECE_BYTES", 300)
    cut = Path(loose("in/b.xml", 200))
    cut.write_bytes(cut.read_bytes()[:-20])
    report = merge(cut, loose("in/a.xml", 20), loose("in/c.xml", 30))
    assert astuple(report.totals) == (50, 0, 1, 0, 0)
    assert read_again("out/junit.xml").totals == report.totals


def test_the_report_of_last_time_is_not_an_input():
    loose("in/a.xml", 2)
    for out in ["in", "in", "in"]:
        assert merge("in", "in/**/*.xml", out=out).totals.passed == 2


def test_an_input_or_a_run_is_never_overwritten():
    before = Path(loose("in/junit.xml")).read_bytes()
    with pytest.raises(UserError, match="is an input"):
        merge("in", out="in")
    assert Path("in/junit.xml").read_bytes() == before
    Path("report.md").write_text("my own")
    with pytest.raises(UserError, match="not rigrun's"):
        merge("in", out=".")
    finish(Path("run"), job())
    with pytest.raises(UserError, match="run's folder"):
        merge("in", out="run")
    merge("in")
    with pytest.raises(UserError, match="is an input"):
        merge("out/junit.xml", "in")


def test_another_tools_report_json_is_not_a_run():
    loose("in/junit.xml")
    Path("in/report.json").write_text("{}")
    assert merge("in").ok


class TestRuns:
    @pytest.fixture(autouse=True)
    def runs(self, in_tmp_path):
        a, b = Path("runs/a"), Path("runs/b")
        junit(a, "earlier-attempt.xml", failed=7)
        finish(a, job(suite="a", junit=junit(a, passed=4), hardware="x", metrics={"speed": 3}, log="jobs/log"))
        finish(b, job(suite="b", hardware="y"), rehearsal=True)

    @pytest.mark.parametrize("patterns", [["runs"], ["runs/*"], ["runs/**/*.xml"], ["runs/a", "runs/**", "runs/b"]])
    def test_each_counts_once_and_keeps_what_it_knew(self, patterns):
        report = merge(*patterns, expect=["a", "b"])
        assert (report.ok, report.rehearsal) == (True, True)
        cells = [(cell.suite, cell.hardware, cell.totals.passed) for cell in report.grid]
        assert cells == [("a", "x", 4), ("b", "y (rehearsal)", 1)]
        assert (report.jobs[0].metrics, report.jobs[0].log) == ({"speed": 3}, "../runs/a/jobs/log")
        again = read_again("out/junit.xml")
        assert (again.grid, again.rehearsal) == (report.grid, True)

    def test_a_second_download_counts_once(self):
        shutil.copytree("runs/a", "runs/a-again")
        assert merge("runs").totals.passed == 5

    @pytest.mark.parametrize("lost", ["journal.jsonl", "jobs"])
    def test_only_the_report_is_needed(self, lost):
        Path("runs/a", lost).rename("elsewhere")
        assert astuple(merge("runs").totals) == (5, 0, 0, 0, 0)

    @pytest.mark.parametrize("pattern", ["runs", "runs/**/*.xml"])
    def test_an_unfinished_one_is_an_error(self, pattern):
        Path("runs/a/report.json").unlink()
        report = merge(pattern, min_rate=0)
        assert (report.ok, astuple(report.totals)) == (False, (1, 0, 1, 0, 0))
        assert "did not finish" in report.unreadable[0].reason

    @pytest.mark.parametrize(("name", "content"), [("report.json", "{"), ("junit.xml", "<testsuites/>")])
    def test_a_damaged_one_is_an_error(self, name, content):
        Path("runs/a", name).write_text(content)
        report = merge("runs", min_rate=0)
        assert (report.ok, report.totals.errored) == (False, 1)

    def test_a_missing_one_is_an_error_if_expected(self):
        report = merge("runs", expect=["a", "c"], min_rate=0)
        assert (report.ok, report.by_suite["c"].totals.errored, report.totals.errored) == (False, 1, 1)

    @pytest.mark.parametrize("only", [job(status="skipped"), job("venv", setup=True)])
    def test_one_that_proved_nothing_is_not_rescued_by_the_others(self, only):
        finish(Path("runs/c"), only, selection=Selection())
        assert not merge("runs").ok

    def test_one_that_only_installed_is_no_evidence_and_no_obstacle(self):
        before = merge("runs")
        finish(Path("runs/c"), job("venv", setup=True), selection=Selection(install_only=True))
        assert (merge("runs").ok, merge("runs").totals) == (True, before.totals)


class TestMinimumRate:
    @pytest.mark.parametrize(("min_rate", "ok"), [(None, False), (0.98, True), (0.981, False)])
    def test_excuses_failed_tests(self, min_rate, ok):
        path = loose("a.xml", 98, Case("f", status="failed"), Case("e", status="errored"), Case("s", status="skipped"))
        assert merge(path, min_rate=min_rate).ok == ok

    def test_needs_a_pass_even_at_zero(self):
        assert not merge(loose("a.xml", 0, Case("f", status="failed")), min_rate=0).ok

    @pytest.mark.parametrize("reason", ["tests", "exit", "timeout", "lost"])
    def test_excuses_a_job_only_for_its_tests(self, reason):
        run = Path("run")
        finish(run, job("j", "failed", reason=reason, junit=junit(run, passed=99, failed=1)))
        assert merge(run, min_rate=0.9).ok == (reason == "tests")

    def test_never_excuses_a_build_even_from_the_junit_alone(self):
        run = Path("run")
        finish(run, job("build", "failed", reason="exit"), job(junit=junit(run, passed=99)))
        assert not merge(shutil.copy(run / "junit.xml", "copy.xml"), min_rate=0.9).ok

    def test_never_excuses_tests_that_were_not_loaded(self):
        path = loose("a.xml", 99, Case("test_module", status="errored", message="collection failure"))
        assert not merge(path, min_rate=0.9).ok


def test_an_interrupted_pytest_is_not_ok_even_when_read_again():
    Path("a.xml").write_text('<testsuite name="pytest"><testcase name="t"/><testcase time="0"/></testsuite>')
    report = merge("a.xml")
    assert (report.ok, astuple(report.totals)) == (False, (1, 0, 0, 0, 0))
    assert not read_again("out/junit.xml").ok


def test_messages_output_and_properties_are_kept():
    Path("a.xml").write_text(
        '<testsuites><properties><property name="root" value="1"/></properties><testsuite name="s">'
        '<properties><property name="suite" value="2"/></properties><testcase name="t" time="0,5" file="t.py">'
        '<properties><property name="case" value="3"/></properties><failure message="first">one</failure>'
        '<error message="second">two</error><system-out>printed</system-out></testcase>'
        "<system-err>logged</system-err></testsuite></testsuites>"
    )
    merge("a.xml")
    merged = etree.parse("out/junit.xml")
    assert merged.xpath("//property/@name") == ["root", "suite", "case"]
    assert merged.xpath("number(//testcase[@file='t.py']/@time)") == 0.5
    assert merged.xpath("//error/@message") == ["second"]
    assert all(word in merged.xpath("string()") for word in ["first", "one", "two", "printed", "logged"])


def test_causes_past_the_limit_share_a_group(monkeypatch):
    monkeypatch.setattr(tally, "MAX_GROUPS", 3)
    report = merge(loose("a.xml", 0, *(Case("t", status="failed", message=letter) for letter in "uvwxyz")))
    assert [group.count for group in report.failures] == [3, 1, 1, 1]


def test_real_files_merge_alike_in_any_order_with_workers_and_when_read_again(monkeypatch):
    files = sorted(need_shared("data").glob("junit-*/*.xml"))
    report = merge(*files)
    assert (len(report.unreadable), report.totals.cases > 300) == (6, True)

    monkeypatch.setattr(collect, "SLICE_WEIGHT", 30_000)
    assert merge(*reversed(files), out="reversed") == report
    assert Path("reversed/junit.xml").read_bytes().partition(b"<testsuite ")[2] in Path("out/junit.xml").read_bytes()

    assert read_again("out/junit.xml").totals == report.totals
    theirs = junitparser.JUnitXml.fromfile("out/junit.xml")
    expected = (report.totals.cases, report.totals.failed, report.totals.errored, report.totals.skipped)
    assert (theirs.tests, theirs.failures, theirs.errors, theirs.skipped) == expected
    theirs.update_statistics()
    assert (theirs.tests, theirs.failures, theirs.errors, theirs.skipped) == expected
