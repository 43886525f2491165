"""report.html over HTTP, as the engineer on call uses it."""

import re

import pytest
from playwright.sync_api import expect

from rigrun.publish.publisher import publish
from rigrun.report.merge import merge_reports
from tests.report.samples import bad_night, finish, job, junit, nightly
from tests.support.browser import check_legible


@pytest.fixture
def page(visit, tmp_path):
    bad_night(tmp_path / "run")
    page = visit(tmp_path / "run/report.html")
    expect(page.locator("#found")).to_have_text("107 cases")
    return page


def search(page, text, found):
    page.get_by_role("searchbox").fill(text)
    expect(page).to_have_url(re.compile(re.escape(text.split()[0][:9])))
    expect(page.locator("#found")).to_have_text(f"{found} found")


def test_the_address_holds_the_view(page):
    page.get_by_role("button", name="36 went wrong").click()
    expect(page.locator("#found")).to_have_text("36 cases found")
    search(page, "test_conv", "5 cases")
    page.reload()
    expect(page.locator("#found")).to_have_text("5 cases found")
    expect(page.get_by_role("searchbox")).to_have_value("test_conv")
    page.go_back()
    expect(page.locator("#found")).to_have_text("36 cases found")
    link = page.get_by_role("link", name="Link to this failure").first.evaluate("link => link.href")
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator(".failure .kind")).to_have_text(["out-of-memory"])


def test_the_urgent_comes_first_and_leads_to_its_chart(page):
    causes = ["Ran out of device memory.", "speed is 80", "assert ttttt > 1", "AssertionError: 0 is not close to 9"]
    assert page.locator(".cause").all_inner_texts()[:4] == causes
    expect(page.locator(".failure:not([open]) summary").first).to_contain_text("unit")
    page.get_by_role("link", name="chart of speed").click()
    expect(page.locator("#trends figure")).to_be_in_viewport()
    page.locator("#trends circle").first.hover()
    expect(page.locator("#trends output")).to_have_text("99 · 2026-09-19 14:13:20 UTC · app 0123456789")
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Provenance").click()
    expect(page.locator("#provenance")).to_be_in_viewport()


def test_search_finds_what_cards_show_and_a_test_s_own_error(page):
    for text, cause in [("out-of-memory", "Ran out"), ("regression", "speed is"), ("Tried to allocate", "Ran out")]:
        search(page, text, "1 case")
        expect(page.locator(".cause")).to_contain_text([cause])
    search(page, "test_conv[3]", "1 case")
    expect(page.locator(".cause")).to_have_text("AssertionError: 3 is not close to 9")
    expect(page.locator(".failure pre")).to_contain_text("Greatest difference at row 3")


def test_a_job_s_own_fault_does_not_hide_behind_its_failed_tests(visit, tmp_path):
    finish(tmp_path, job("unit", "failed", reason="timeout", message="too slow", junit=junit(tmp_path, failed=2)))
    page = visit(tmp_path / "report.html")
    expect(page.locator(".cause")).to_have_text(["too slow", "boom"])
    search(page, "timeout", "0 cases")
    expect(page.locator(".cause")).to_have_text(["too slow"])


def test_every_attempt_s_log_opens_from_a_published_report(visit, tmp_path):
    bad_night(tmp_path / "run")
    ((bundle, _),), _ = publish([str(tmp_path / "run")], str(tmp_path / "site"), None, pytest.fail)
    page = visit(tmp_path / "site" / bundle.folders[0] / "report.html")
    page.get_by_role("link", name="log", exact=True).first.click()
    expect(page.locator("mark")).to_be_visible()
    page.reload()
    expect(page.locator("mark")).to_have_text("torch.OutOfMemoryError: Tried to allocate 7.00 GiB")
    expect(page.locator("mark")).to_be_in_viewport()
    page.get_by_role("dialog").get_by_role("link", name="attempt 1").click()
    expect(page.locator("dialog pre")).to_have_text("the node was lost")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    (tmp_path / "site" / bundle.folders[0] / "jobs/s/large/1/log").unlink()
    page.go_back()
    expect(page.locator("dialog pre")).to_contain_text("cannot be loaded")
    page.get_by_role("button", name="Close").click()
    page.locator("li", has_text="test_t[1]").get_by_role("link").click()
    expect(page.locator("mark")).to_have_text("__ test_t[1] __")

    page.goto((tmp_path / "run/report.html").as_uri())
    page.get_by_role("link", name="log", exact=True).first.click()
    expect(page.locator("body")).to_contain_text("step 2999")


def test_curves_are_told_apart_and_read_at_any_step(page):
    def looks():
        look = "line => [getComputedStyle(line).stroke, getComputedStyle(line).strokeDasharray].join()"
        return page.locator("#metrics polyline").evaluate_all(f"lines => lines.map({look})")

    before = looks()
    assert len(set(before)) == 11
    page.locator("#metrics figure > svg").press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#metrics .legend")).to_contain_text("step 2train-06train-16.001")
    page.get_by_role("button", name="train-0").click()
    expect(page.locator("#metrics polyline").first).to_be_hidden()
    search(page, "train-7", "1 case")
    assert looks() == [before[7]]


def test_the_keyboard_reaches_everything_and_keeps_its_place(page):
    page.locator(".failure summary").nth(2).focus()
    for _ in ("a log", "another", "Copy"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "nox -s unit"
    page.locator("#failures .more").press("Enter")
    expect(page.locator(".failure").nth(12)).to_be_focused()
    title = page.locator("#jobs").get_by_role("button", name="Job")
    title.press("Enter")
    page.keyboard.press("Enter")
    expect(title).to_be_focused()
    expect(page.locator("#jobs tbody code").first).to_have_text("bench")
    page.get_by_role("link", name="Link to this failure").first.press("Enter")
    expect(page.locator("main")).to_be_focused()


def test_a_merge_has_totals_names_each_unreadable_file_and_is_legible(visit, tmp_path):
    bad_night(tmp_path / "in/night")
    nightly(tmp_path / "in/nightly")
    (tmp_path / "in/foreign.xml").write_text('<testsuite name="go"><testcase name="a"/></testsuite>')
    for number in range(7):
        (tmp_path / f"in/cut-{number}.xml").write_text("<testsuite>")
    report = merge_reports([str(tmp_path / "in")], tmp_path / "out")
    page = visit(tmp_path / "out/report.html")
    expect(page.locator("#found")).to_be_visible()
    expect(page.locator("#unreadable-files code")).to_have_count(7)
    titles = ["Suite", "gpu-a", "gpu-b", "h", "Unknown hardware", "Total"]
    expect(page.locator("#suites-and-hardware th")).to_have_text(titles)
    expect(page.locator("tfoot .cell b").last).to_have_text(f"{report.success_rate:.2%}")
    check_legible(page)
