import pytest
from markdown_it import MarkdownIt

from rigrun.report.github import SUMMARY_LIMIT
from tests.report.samples import finish, job

MARKUP = "<img src=x> [a](b) `c` *d* _e_ | f\n# g\n```"


@pytest.fixture
def summary(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path := tmp_path / "summary.md"))
    return path


def test_the_summary_is_appended_to(tmp_path, summary):
    summary.write_text("earlier")
    finish(tmp_path, job())
    assert summary.read_text() == "earlier\n" + (tmp_path / "report.md").read_text()


def test_the_summary_of_a_huge_failure_fits(tmp_path, summary):
    long = "\U0001f525" * 2000
    metrics = {f"{n}{long}": 1.0 for n in range(12)}
    fields = {"reason": "nan", "lines": (long,) * 40, "metrics": metrics}
    finish(
        tmp_path, *(job(f"{n}{long}", "failed", f"{n}{long}", message=chr(256 + n) + long, **fields) for n in range(70))
    )
    assert "Failures" in summary.read_text()
    assert summary.stat().st_size < SUMMARY_LIMIT


def test_a_nearly_full_summary_still_gets_the_verdict(tmp_path, summary):
    summary.write_text("x" * (SUMMARY_LIMIT - 100))
    finish(tmp_path, job(status="failed"))
    assert "NOT OK" in summary.read_text()
    assert summary.stat().st_size < SUMMARY_LIMIT


def test_a_summary_that_cannot_be_written_does_not_cost_the_report(tmp_path, summary, capsys):
    summary.mkdir()
    assert finish(tmp_path, job()).ok
    assert "cannot be written" in capsys.readouterr().err


def test_markup_stays_text_in_markdown(tmp_path):
    finish(tmp_path, job(MARKUP, "failed", MARKUP, message=MARKUP, lines=(MARKUP,), metrics={MARKUP: 1}))
    html = MarkdownIt().enable("table").render((tmp_path / "report.md").read_text())
    assert not [tag for tag in ("<img", "<a ", "<em", "<h1", "<code>c") if tag in html]
    assert "<td>&lt;img src=x&gt; [a](b) `c` *d* _e_ | f # g ```</td>" in html


def test_annotations_are_one_escaped_line_for_each_cause(tmp_path, monkeypatch, capsys):
    failed = job("train[a,b]", "failed", reason="exit", message="50% done", lines=("one", "::stop-commands::x"))
    finish(tmp_path, failed)
    assert capsys.readouterr().out == ""
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    finish(tmp_path, failed)
    verdict, cause = capsys.readouterr().out.splitlines()
    assert verdict.startswith("::error title=NOT OK")
    assert cause == "::error title=1 case%3A train[a%2Cb]::50%25 done%0Aone%0A::stop-commands::x"
