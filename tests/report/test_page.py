"""report.html, in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from rigrun.report.merge import merge_reports
from tests.bench.merge import write_files
from tests.report.samples import START, finish, job, nightly
from tests.support.needs import need_program

MARKUP = '</script><!--data--><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def browser():
    chromium = need_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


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
    expect(page.locator(".failure .tally")).to_have_text(["37", "1"])
    expect(page.locator(".failure pre").last).to_contain_text("Tried to allocate 7.00 GiB")
    expect(page.locator(".cell")).to_have_count(4)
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
        page.get_by_role("button", name=control).click()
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
    texts = dict.fromkeys(["message", "reason", "hardware", "host", "rerun"], MARKUP)
    numbers = {"metrics": {MARKUP: 1, "__proto__": 2}, "curves": {MARKUP: [(1, 1)]}, "started": START}
    finish(tmp_path, job(MARKUP, "failed", MARKUP, lines=(MARKUP,), log="javascript:x", **texts, **numbers), job())
    page = show(tmp_path)
    expect(page.locator("#all-tests code").first).to_have_text(MARKUP)
    expect(page.locator(".failure pre")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert page.locator("a").first.evaluate("link => link.protocol") == "file:"


def test_an_empty_report_says_so(show, tmp_path):
    finish(tmp_path)
    expect(show(tmp_path).locator("header")).to_contain_text("There are no tests.")


def test_a_large_report_draws_little_yet_finds_any_case(show, tmp_path):
    merge_reports([str(write_files(tmp_path / "in", 30, 2000))], tmp_path)
    page = show(tmp_path)
    assert page.locator("*").count() < 1000
    page.get_by_role("searchbox").fill("test_29.Test39 [1999-")
    expect(page.locator("#found")).to_have_text("1 case found", timeout=30_000)
