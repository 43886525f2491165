import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, serving


@pytest.fixture(autouse=True)
def outside_github_actions(monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)  # a busy machine is slow
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a file over HTTP. An error in its script, or a request to anywhere else, fails the test."""
    page = browser.new_page(color_scheme="light", permissions=["clipboard-read", "clipboard-write"])
    trouble = []
    with serving(tmp_path) as url:
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("request", lambda request: request.url.startswith((url, "file:")) or trouble.append(request.url))

        def visit(file):
            page.goto(f"{url}/{file.relative_to(tmp_path)}")
            return page

        yield visit
        page.close()
    assert not trouble
