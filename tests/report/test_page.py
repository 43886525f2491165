"""report.html, in a real browser."""

import random

import pytest
from playwright.sync_api import expect

from rigrun.report.merge import merge_reports
from rigrun.results import Check, Difference, KnownBad
from tests.bench.merge import write_files
from tests.report.samples import START, bad, finish, job, nightly, sampled

MARKUP = '</script><!--data--><img src=x onerror="document.title=1">'


@pytest.fixture
def show(browser):
    """Opens a folder's page offline. An error in it, or a request for anything else, fails the test."""
    page = browser.new_page(offline=True, color_scheme="light")
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.endswith("/report.html") or trouble.append(request.url))

    def show(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert not trouble


def test_the_verdict_and_the_causes_come_first(show, tmp_path):
    nightly(tmp_path)
    page = show(tmp_path)
    expect(page.locator("h1")).to_have_text("Not OK")
    expect(page.locator(".rate b")).to_have_text("98.44%")
    expect(page.locator("h2").first).to_have_text("Failures")
    expect(page.locator(".failure .tally")).to_have_text(["1", "37"])
    expect(page.locator(".failure pre").first).to_contain_text("Tried to allocate 7.00 GiB")
    expect(page.locator(".cell")).to_have_count(9)  # with the totals
    expect(page.locator(".timeline rect")).to_have_count(7)
    expect(page.locator(".chart polyline")).to_have_count(4)
    expect(page.locator("#provenance")).to_contain_text("5e" * 20)


def test_search_and_filters_narrow_every_section(show, tmp_path):
    nightly(tmp_path)
    page = show(tmp_path)
    page.get_by_role("searchbox").fill("TEST_ADD[1216]")
    expect(page.locator("#found")).to_have_text("1 case found")
    expect(page.locator("#failures")).to_have_count(0)
    for control, found in [("38 failed", "38 cases"), ("List all 37", "37 cases"), ("66.67%", "3 cases")]:
        page.get_by_role("button", name="Clear").click()
        page.locator("a, button", has_text=control).first.click()
        expect(page.locator("#found")).to_have_text(f"{found} found")
    expect(page.locator("#jobs tbody tr")).to_have_count(3)


def test_tables_sort(show, tmp_path):
    nightly(tmp_path)
    page = show(tmp_path)
    expect(page.locator("#found")).to_be_visible()
    page.get_by_role("button", name="tokens_per_s").click()
    expect(page.locator("#metrics tbody td:nth-child(3)")).to_have_text(["19,870", "14,312", "4,480", "3,105"])


def test_light_and_dark(show, tmp_path):
    finish(tmp_path, job(), rehearsal=True)
    page = show(tmp_path)
    expect(page.locator("h1")).to_have_text("OKrehearsal")
    expect(page.locator("header")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("header")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("header")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_markup_stays_text(show, tmp_path):
    texts = dict.fromkeys(["message", "reason", "hardware", "host", "rerun", "disturbed"], MARKUP)
    curves = {MARKUP: [(1, 1)], f"{MARKUP} against {MARKUP}: {MARKUP}": [(0, 0)]}
    numbers = {"metrics": {MARKUP: 1, "__proto__": 2}, "curves": curves, "started": START}
    finish(
        tmp_path,
        job(MARKUP, "failed", MARKUP, lines=(MARKUP,), log="javascript:x", **texts, **numbers),
        sampled(MARKUP, 1),
        bad_hardware=(bad(MARKUP, MARKUP, MARKUP, MARKUP),),
    )
    page = show(tmp_path)
    expect(page.locator("#all-tests code").first).to_have_text(MARKUP)
    expect(page.locator(".failure pre")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.locator(".failure a").first.evaluate("link => link.protocol") == "file:"


def test_an_empty_report_says_so(show, tmp_path):
    finish(tmp_path)
    expect(show(tmp_path).locator("header")).to_contain_text("There are no tests.")


def test_a_large_report_draws_little_yet_finds_any_case(show, tmp_path):
    merge_reports([str(write_files(tmp_path / "in", 30, 2000))], tmp_path)
    page = show(tmp_path)
    assert page.locator("*").count() < 1000
    page.get_by_role("searchbox").fill("test_29.Test39 [1999-")
    expect(page.locator("#found")).to_have_text("1 case found", timeout=30_000)


def test_bad_hardware_comes_first_and_usage_is_charted_for_those_that_waste_most(show, tmp_path):
    hot = sampled("hot", 5, throttled=True, disturbed="device 0 was throttled by heat")
    hung = job("hung", "failed", reason="timeout", lines=("Where it hung",), log="jobs/s/hung/1/log", device_seconds=9)
    finish(tmp_path, *(sampled(f"job-{n}", 90) for n in range(1000)), hot, hung, bad_hardware=(bad("n3", "5"),))
    page = show(tmp_path)
    expect(page.locator("h2").first).to_have_text("Bad hardware")
    expect(page.locator(".bad li")).to_have_text("device 5 of n3: it has errors")
    expect(page.locator(".bad code")).to_have_text('exclude: ["n3:5"]')
    expect(page.get_by_role("link", name="hang.txt").first).to_have_attribute("href", "./jobs/s/hung/1/hang.txt")
    expect(page.locator("#timeline + #device-use")).to_contain_text("Device-hours: 166.84 held, 150.01 used (90%).")
    rows = page.locator("#device-use tbody tr")
    expect(rows).to_have_count(10)
    figures = ["10 min", "5%", "9 min 30 s", "peak 5%", "peak 24 GiB", "unknown", "peak 42.5 °Cthrottled"]
    expect(rows.first.locator("td")).to_have_text(["hotDisturbed: device 0 was throttled by heat", *figures])
    expect(rows.first.locator("polyline")).to_have_count(6)  # each of three is broken at the missed sample


def trade_off(name, points, subject="small, 1k1k", **fields):
    return job(name, curves={f"tokens/s per GPU against tokens/s per user: {subject}": points}, **fields)


def fronts(page):
    """For each chart and hardware, the (x, y) of the points on the front, from their tooltips."""
    return {
        (chart.locator("figcaption").inner_text(), series.locator("> title").text_content()): sorted(
            tuple(float(line.split()[0].replace(",", "")) for line in tooltip.splitlines()[:0:-1])
            for tooltip in series.locator(".front title").all_text_contents()
        )
        for chart in page.locator("#trade-offs figure").all()
        for series in chart.locator("g.series").all()
    }


def test_each_subject_and_hardware_has_its_own_front_across_merged_runs(show, tmp_path):
    randomly = random.Random(7)
    points = {
        (subject, hardware): [(x, randomly.randint(200, 400) * 60 // x) for x in randomly.choices(range(5, 150), k=60)]
        for subject in ("large, 1k1k", "small, 1k1k", "small, 8k1k")
        for hardware in ("gpu-a", "gpu-b", "gpu-c")
    }
    single, several = [], []
    for (subject, hardware), own in points.items():
        single += [trade_off(f"{subject} {n}", [own[n]], subject, hardware=hardware) for n in range(40)]
        several.append(trade_off(subject, own[40:], subject, hardware=hardware))
    finish(tmp_path / "runs/single", *single)
    finish(tmp_path / "runs/several", *several)
    merge_reports([str(tmp_path / "runs")], tmp_path)
    page = show(tmp_path)
    expect(page.locator("#found")).to_be_visible()
    expect(page.locator("#trade-offs circle")).to_have_count(540)
    assert fronts(page) == {
        key: sorted({p for p in own if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in own)})
        for key, own in points.items()
    }
    expect(page.locator("#metrics")).to_have_count(0)


def test_failed_jobs_and_rehearsals_stay_off_the_hardware_s_front(show, tmp_path):
    finish(tmp_path / "runs/a", trade_off("good", [(10, 10), (5, 10)]), trade_off("bad", [(50, 50)], status="failed"))
    finish(tmp_path / "runs/b", trade_off("tiny", [(90, 90)]), rehearsal=True)
    merge_reports([str(tmp_path / "runs")], tmp_path)
    page = show(tmp_path)
    expect(page.locator("#found")).to_be_visible()
    assert fronts(page) == {("small, 1k1k", "h"): [(10, 10)], ("small, 1k1k", "h (rehearsal)"): [(90, 90)]}
    expect(page.locator(".unsound")).to_contain_text("bad (failed)")


def test_metrics_at_several_loads_get_a_row_each(show, tmp_path):
    finish(tmp_path, job("serve", metrics={"rate_at_1": 3, "rate_at_16": 40}), job("single", metrics={"rate": 7}))
    rows = show(tmp_path).locator("#metrics tbody td:not(:first-child)")
    expect(rows).to_have_text(["serve at 1", "3", "serve at 16", "40", "single", "7"])


def test_trends_and_marks(show, tmp_path):
    band = {"better": "higher", "runs": 8, "level": 100.0, "margin": 3.0, "past": (99.0, 101.0, 100.0)}
    slow = {"speed": Check(**band, samples=(80.0, 81.0, 79.0), regressed=True)}
    young = {MARKUP: Check(better="lower", runs=0, samples=(1.0,))}
    finish(tmp_path, job("old", "failed", reason="regression", mark="known", checks=slow), job("young", checks=young))
    page = show(tmp_path)
    expect(page.locator(".failure .mark")).to_have_text("known")
    expect(page.locator("#trends .band")).to_have_count(1)
    expect(page.locator("#trends circle")).to_have_count(6)
    expect(page.locator("#trends .legend")).to_contain_text("This run: regression80, 81, 79")
    expect(page.locator("#trends td").first).to_have_text(f"young: {MARKUP}")


def test_differences_from_a_baseline_are_listed_with_the_worst_first(tmp_path, show):
    def difference(verdict, change):
        return Difference(better="higher", verdict=verdict, change=change, low=-0.08, high=0.01, pairs=((1, 1),) * 5)

    differences = {"a": difference("no-regression", 0.001), MARKUP: difference("inconclusive", -0.03)}
    finish(tmp_path, job("train", differences=differences))
    row = show(tmp_path).locator("section", has_text="Against the baseline").locator("tbody tr").first
    for text in ("inconclusive", MARKUP, "-3.0%", "-8.0% to +1.0%"):
        expect(row).to_contain_text(text)


def test_the_quarantine_is_apart_from_the_failures(show, tmp_path):
    entry = KnownBad(job="bad", reason=MARKUP, until="2999-01-01")
    finish(tmp_path, job("good"), job("bad", "failed", reason="exit"), quarantine=(entry,))
    page = show(tmp_path)
    expect(page.locator("h1")).to_have_text("OK")
    expect(page.locator("#quarantine")).to_contain_text(MARKUP)
    expect(page.locator("#failures")).to_have_count(0)
