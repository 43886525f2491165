"""index.html, from `invoke publish` and `invoke history --html`."""

import json
import re
import shutil
from functools import partial

import pytest
from playwright.sync_api import expect

from rigrun.errors import UserError
from rigrun.history.month import DAY, month_of
from rigrun.history.record import add_report, restore
from rigrun.history.store import memory_store
from rigrun.publish import folder, reports
from rigrun.publish.index import write_history_index
from rigrun.publish.publisher import publish
from rigrun.report.merge import merge_reports
from rigrun.results import KnownBad, Provenance, Selection, SourceRecord
from tests.report.samples import START, bad, finish, job, junit, sampled
from tests.report.test_page import MARKUP
from tests.support.browser import check_legible
from tests.support.repos import commit, git

BROKEN = job("a", "failed", reason="exit", log="jobs/s/a/1/log")


def night(top, day, *jobs, **fields):
    source = SourceRecord(suite="s", name="app", url="u", commit=str(int(day) % 10) * 40, origin="pin")
    times = {"started": START + day * DAY, "ended": START + day * DAY + 1}
    return finish(top / f"day-{day}", *jobs, provenance=Provenance(sources=(source,)), **times, **fields)


def week(top):
    """`train` breaks on day 3, and a test is flaky."""
    known = KnownBad(job="old", reason=MARKUP, until="2999-01-01")
    for day in range(6):
        cases = junit(top / f"day-{day}", passed=1, failed=day % 2 * (day < 5))
        unit = job("unit", *["failed"] * (day in (1, 3)), reason="tests" if day in (1, 3) else None, junit=cases)
        train = job("train", "failed", reason="out-of-memory") if day >= 3 else job("train")
        speed = sampled("bench", 25, hardware=MARKUP, metrics={"speed": 100.0 + day})
        old = job("old", "failed", reason="exit")
        night(top, day, unit, train, speed, old, quarantine=(known,), bad_hardware=(bad("n3", "5"),) * (day == 2))


def data_in(page):
    return json.loads(re.search(r'id="data">([^<]*)', page)[1])


def published(runs, to):
    assert not publish([str(runs)], str(to), None, pytest.fail)[1]
    return data_in(git(to, "show", "HEAD:index.html") if to.suffix else (to / "index.html").read_text())


@pytest.fixture(params=["site.git", "site"])
def to(request, tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "--initial-branch=main", "site.git")
    return tmp_path / request.param


def test_the_month_at_a_glance_leads_to_its_reports(visit, tmp_path):
    week(tmp_path / "runs")
    published(tmp_path / "runs", tmp_path / "site")
    page = visit(tmp_path / "site/index.html")
    expect(page.locator("h1")).to_have_text("1 red now")
    since = ["s/train h", "out-of-memory", "2026-09-24 14:133 runs", "app 3333333333passed at 2222222222"]
    expect(page.locator("#red-now td")).to_have_text([*since, "2026-09-26 14:13"])
    assert page.locator(".days").last.locator("a").all_inner_texts() == ["", "×", "", "×", "×", "×"]  # noqa: RUF001
    expect(page.locator("#trends tbody")).to_contain_text("105+5.0%")
    expect(page.locator("#flakiest-tests tbody")).to_contain_text("ops.test_conv[0]s/unit h2 of 62026-09-24")
    expect(page.locator("#quarantine tbody")).to_contain_text(f"job old{MARKUP}2999-01-01")
    expect(page.locator("#bad-hardware tbody")).to_contain_text("device 5 of n3 labit has errors12026-09-23")
    expect(page.locator("#device-hours tbody").last).to_contain_text("10.75 (75%)")
    for link in set(page.locator("main a").evaluate_all("links => links.map((link) => link.pathname)")):
        assert (tmp_path / link[1:]).is_file()
    check_legible(page)
    page.locator("#red-now a").first.click()
    expect(page.locator(".failure .kind")).to_have_text(["out-of-memory"])


def red_after(tmp_path, *nights):
    with memory_store() as store:
        for day, (jobs, fields) in enumerate(nights):
            add_report(store, night(tmp_path, day, *jobs, **fields), "")
        return [(red.job, *red.runs) for red in month_of(store).red]


@pytest.mark.parametrize(
    ("jobs", "fields", "red"),
    [
        ([job("a")], {}, []),
        ([job("b")], {}, []),  # it was removed
        ([job("b")], {"selection": Selection(only=("b",))}, [("a", "day-0")]),
        ([job("a")], {"for_pull_request": True}, [("a", "day-0")]),
        ([job("a")], {"rehearsal": True}, [("a", "day-0")]),
        ([job("a", hardware="other")], {}, [("a", "day-0")]),
        ([job("a", "errored", reason="cancelled")], {}, [("a", "day-0"), ("", "day-0", "day-1")]),
        ([job("a", "skipped")], {}, [("a", "day-0"), ("", "day-1")]),
    ],
)
def test_only_the_mainline_s_own_pass_clears_what_is_red(tmp_path, jobs, fields, red):
    assert red_after(tmp_path, ([BROKEN], {}), (jobs, fields)) == red


def test_a_resumption_with_a_local_fix_leaves_the_mainline_red(tmp_path):
    with memory_store() as store:
        for ended, result, aside in ((1, BROKEN, {}), (2, job("a"), {"s": "it has changes"})):
            fields = {"started": START, "ended": START + ended, "provenance": Provenance(off_mainline=aside)}
            add_report(store, finish(tmp_path / "run", result, **fields), "")
        assert [red.job for red in month_of(store).red] == ["a"]


def test_a_suite_that_a_merged_report_missed_shows_until_one_has_it(visit, tmp_path):
    good = job(log="jobs/s/job/1/log")
    night(tmp_path / "a", 0, good)
    merge_reports([str(tmp_path / "a/day-0")], tmp_path / "a/merged", expect=["absent"])
    published(tmp_path / "a", tmp_path / "site")
    expect(visit(tmp_path / "site/index.html").locator("header")).to_contain_text("No finished run of absent")
    with pytest.raises(UserError, match="published there"):
        write_history_index(tmp_path / "site")
    night(tmp_path / "b/runs", 1, good, suites=("s", "absent"))
    merge_reports([str(tmp_path / "b/runs")], tmp_path / "b/merged", expect=["absent"])
    assert published(tmp_path / "b", tmp_path / "site")["gaps"] == []


def test_the_index_has_the_runs_of_earlier_publishers_and_reads_old_reports_once(tmp_path, to, monkeypatch):
    night(tmp_path / "a", 0, job())
    night(tmp_path / "a", 40, BROKEN)
    merge_reports([str(tmp_path / "a/day-40")], tmp_path / "a/merged", expect=["absent"])
    assert list(published(tmp_path / "a", to)["month"]["runs"]) == ["day-40"]
    night(tmp_path / "b", 41, job("a"))
    read, real = [], reports._read
    monkeypatch.setattr(reports, "_read", lambda *given: read.append(given[1]) or real(*given))
    month = published(tmp_path / "b", to)["month"]
    assert [(run["ok"], run["page"]) for run in month["runs"].values()] == [
        (False, "2026-10-31/s/day-40/report.html"),
        (True, "2026-11-01/s/day-41/report.html"),
    ]
    assert read
    assert not [place for place in read if "day-0" in place]


def test_a_slow_publisher_does_not_undo_a_newer_index(tmp_path, monkeypatch):
    night(tmp_path / "slow", 0, job())
    night(tmp_path / "quick", 1, job())
    real = folder.index_of

    def overtaken(*given):
        monkeypatch.undo()
        stale = real(*given)
        published(tmp_path / "quick", tmp_path / "site")
        return stale

    monkeypatch.setattr(folder, "index_of", overtaken)
    assert list(published(tmp_path / "slow", tmp_path / "site")["month"]["runs"]) == ["day-0", "day-1"]


def test_another_s_index_is_left_alone(tmp_path, to):
    commit(tmp_path / "site", {"index.html": "theirs"})
    git(tmp_path / "site", "push", "--quiet", tmp_path / "site.git", "main")
    night(tmp_path / "runs", 0, job())
    warnings = []
    publish([str(tmp_path / "runs")], str(to), None, warnings.append)
    assert "index.html is not rigrun's" in warnings[0]
    with pytest.raises(UserError, match="is not rigrun's"):
        write_history_index(tmp_path / "site")
    assert (
        git(tmp_path / "site.git", "show", "HEAD:index.html") == (tmp_path / "site/index.html").read_text() == "theirs"
    )


def test_history_shows_verdicts_and_writes_the_same_page(rig, monkeypatch):
    monkeypatch.setenv("RIGRUN_HISTORY", str(rig.cache / "history.sqlite"))
    rig.suite({"a": {"run": "false"}})
    outcome = rig.run()
    (name,) = [run["id"] for run in outcome.report["runs"]]
    night(rig.path / "old", 0, job(), id="gone")
    restore(partial(reports.reports_in, [str(rig.path / "old")], None, pytest.fail))
    shutil.rmtree(rig.path / "old")
    assert re.search(rf"{name} +NOT OK .*\n +gone +OK ", rig.invoke("history").stdout)
    assert rig.invoke("history", "--html", "site").status == 0
    local = data_in((rig.path / "site/index.html").read_text())["month"]
    assert (rig.path / "site" / local["runs"][name]["page"]).resolve() == outcome.folder / "report.html"
    assert local | {"runs": None} == published(outcome.folder, rig.path / "published")["month"] | {"runs": None}
