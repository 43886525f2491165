import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rigrun.judge.junit import Case, parse, summarize, write_cases
from rigrun.judge.junit.outcomes import seconds_in
from tests.support.needs import need_shared

STATUSES = ("passed", "failed", "errored", "skipped")
PASS = '<testcase name="ok"/>'


def counts(summary):
    assert summary.unreadable is None
    return tuple(getattr(summary, status) for status in STATUSES)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "results.xml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return summarize(path)

    return read


@pytest.fixture(params=["whole", "in pieces"])
def either_way(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(parse, "PIECE_BYTES", 100)


def suite(*cases, header='name="s"'):
    return f"<testsuite {header}>{''.join(cases)}</testsuite>"


def case(name, inside="", attributes=""):
    return f'<testcase classname="c" name="{name}" {attributes}>{inside}</testcase>'


@pytest.mark.parametrize("piece_bytes", [parse.PIECE_BYTES, 1500])
@pytest.mark.parametrize("corpus", ["junit-public", "junit-made"])
def test_real_producers_files_give_their_known_counts(corpus, piece_bytes, monkeypatch):
    monkeypatch.setattr(parse, "PIECE_BYTES", piece_bytes)
    folder = need_shared(f"data/{corpus}")
    for name, entry in json.loads((folder / "expected.json").read_text()).items():
        summary = summarize(folder / name)
        if "unreadable" in entry:
            assert summary.unreadable, name
        else:
            assert counts(summary) == tuple(entry.get("per_test", entry)[status] for status in STATUSES), name


@pytest.mark.parametrize(
    ("inside", "attributes", "status"),
    [
        ("<system-out>error: failure</system-out>", "", "passed"),
        ("<skipped/><failure/>", "", "failed"),
        ("<failure/><error/><failure/>", "", "errored"),
        ('<skipped type="todo"/><failure/>', "", "skipped"),
        ('<skipped message="TEST_CASE tagged with !mayfail"/><failure/><error/>', "", "skipped"),
        ('<skipped message="TEST_CASE tagged with !mayfail"/><error>SIGILL - An odd signal</error>', "", "errored"),
        ("<rerun/><rerun/><failure/>", "", "failed"),
        ("", 'status="notrun"', "skipped"),
        ("", 'status="FAILED"', "failed"),
        ("<failure/>", 'status="disabled"', "failed"),
        ("<flakyError/>", "", "passed"),
        ("<rerunFailure/>", "", "failed"),
        ('<skipped message="Required Files Missing"/>', 'status="notrun"', "failed"),
        ('<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>', 'status="notrun"', "skipped"),
        ('<skipped message="Unable to find executable nvcc"/>', "", "skipped"),
    ],
)
def test_a_case_counts_once(read, inside, attributes, status):
    assert counts(read(suite(case("t", inside, attributes)))) == tuple(int(status == other) for other in STATUSES)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"<testsuites>{PASS}{suite(PASS, suite(PASS * 9), PASS)}{PASS}</testsuites>", (13, 0, 0, 0)),
        (suite(f"<group>{PASS * 9}</group>"), (9, 0, 0, 0)),
        (suite(case("outer", case("inner", "<failure/>"))), (1, 1, 0, 0)),
        (suite(PASS * 9, case("t", "<error/>"), header='xmlns="urn:junit"'), (9, 0, 1, 0)),
        (suite(PASS * 9, header='tests="2" failures="7"'), (9, 0, 0, 0)),
        (suite('<error message="no class"/>', PASS * 9), (9, 0, 1, 0)),
        ("<testsuite>" * 500 + PASS + "</testsuite>" * 500, (1, 0, 0, 0)),
    ],
    ids=["nested", "wrapped", "subtests", "namespace", "lying header", "suite error", "deep"],
)
def test_cases_are_found_wherever_they_are(read, content, expected):
    assert counts(read(content)) == expected


@pytest.mark.usefixtures("either_way")
class TestRepeatedNames:
    def test_are_distinct_tests_for_an_unknown_producer(self, read):
        assert counts(read(suite(case("t", "<failure/>"), case("t"), case("t")))) == (2, 1, 0, 0)

    def test_are_pytest_reruns_even_far_apart(self, read):
        others = [case(f"other{n}") for n in range(20)]
        attempts = [case("a"), case("b"), *others, case("a"), case("b", "<failure/>")]
        summary = read(suite(*attempts, header='name="pytest" tests="22"'))
        assert (counts(summary), summary.flaky) == ((21, 1, 0, 0), 1)

    def test_are_not_reruns_when_pytest_counted_each(self, read):
        summary = read(suite(case("a"), case("a"), header='name="pytest" tests="2"'))
        assert (counts(summary), summary.flaky) == ((2, 0, 0, 0), 0)

    def test_never_let_a_pass_hide_a_pytest_failure(self, read):
        assert counts(read(suite(case("a", "<failure/>"), case("a"), header='name="pytest" tests="1"'))) == (1, 1, 0, 0)

    def test_are_not_reruns_across_pytest_suites(self, read):
        one = suite(case("a"), case("b"), header='name="pytest" tests="9"')
        assert counts(read(f"<testsuites>{one}{one}</testsuites>")) == (4, 0, 0, 0)

    @pytest.mark.parametrize(
        ("again", "number", "expected"), [("b", 1, (2, 0, 0, 0)), ("ab", 1, (3, 1, 0, 0)), ("b", 0, (2, 1, 0, 0))]
    )
    def test_are_reframe_retries_only_of_failures_within_one_session(self, read, again, number, expected):
        first = suite(case("a"), case("b", "<failure/>"), header='package="reframe" id="0" tests="2" failures="1"')
        second = suite(*map(case, again), header=f'package="reframe" id="{number}" tests="{len(again)}" failures="0"')
        assert counts(read(f"<testsuites>{first}{second}</testsuites>")) == expected


def test_signs_of_missing_tests_are_told(read):
    assert "interrupted" in read(suite(PASS, '<testcase time="0"/>', header='name="pytest"')).incomplete
    assert "lists no test" in read(suite(header='tests="6" failures="1"')).incomplete
    assert read(suite(suite(case("t", "<failure/>")), header='failures="1"')).incomplete is None


@pytest.mark.parametrize(
    ("inside", "sign"),
    [
        ('<skipped message="User interrupt"/>', "lit stopped"),
        ("""<error message='failed on setup with "worker &apos;gw0&apos; crashed while running t"'/>""", "xdist"),
        ("<failure>worker 'gw12' crashed while running 't'</failure>", "xdist"),
        ('<error message="internal error">Traceback (most recent call last):</error>', "internal error"),
        ("<error>FAILED:\nSIGSEGV - Segmentation violation signal\nat a.cpp:1</error>", "signal"),
    ],
)
def test_a_case_can_show_that_the_run_stopped_early(read, inside, sign):
    assert sign in read(suite(PASS, case("t", inside))).incomplete


def test_a_pass_after_pytorch_s_reruns_is_flaky(read):
    summary = read(suite(PASS, case("t", "<rerun/><rerun/>"), header='name="pytest" tests="2"'))
    assert (counts(summary), summary.flaky) == ((2, 0, 0, 0), 1)


@pytest.mark.parametrize(
    ("others", "header", "expected"),
    [
        ("", 'tests="4" skipped="1"', (1, 0, 0, 0)),
        ("", 'tests="2" skipped="1"', (0, 0, 0, 1)),  # its only subtest was skipped
        (case("u", "<skipped/>"), 'tests="5" skipped="2"', (1, 0, 0, 1)),
        (PASS, 'tests="5" skipped="1"', (1, 0, 0, 1)),  # the subtests may be the other test's
    ],
)
def test_a_skipped_subtest_does_not_hide_those_that_passed(read, others, header, expected):
    assert counts(read(suite(case("t", "<skipped/>"), others, header=f'name="pytest" {header}'))) == expected


@pytest.mark.parametrize("earlier", [case("b", "<failure/>"), '<testcase name="k/target"><error/></testcase>'])
def test_bazel_s_last_attempt_decides(tmp_path, earlier):
    (tmp_path / "test_attempts").mkdir()
    attempt, last = tmp_path / "test_attempts/attempt_1.xml", tmp_path / "test.xml"
    attempt.write_text(suite(earlier))
    assert summarize(attempt).failures
    last.write_text(suite(case("a"), case("b")))
    assert (counts(summarize(attempt)), counts(summarize(last)), summarize(last).flaky) == ((0,) * 4, (2, 0, 0, 0), 1)
    last.write_text(suite(case("b", "<failure/>")))
    assert (counts(summarize(last)), summarize(last).flaky) == ((0, 1, 0, 0), 0)


@pytest.mark.parametrize("piece_bytes", [*range(40, 60), parse.PIECE_BYTES])
def test_a_test_s_output_cannot_spoil_the_file(read, monkeypatch, piece_bytes):
    monkeypatch.setattr(parse, "PIECE_BYTES", piece_bytes)
    content = suite(case("t", "<failure>" + "a&#27;é&#x1B;\x07&#0;\0€&#65;" * 5 + "?</failure>"), PASS).encode()
    assert read(content.replace(b"?", b"\xff")).failures == ("c.t: " + "aé€A" * 5 + "\ufffd",)


def test_a_hole_in_the_file_is_not_mended(read):
    assert read(suite(PASS, "\0" * 512, PASS)).unreadable


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("UTF-8", "utf-8-sig"), ("UTF-16", "utf-16"), ("UTF-8", "utf-16"), ("windows-1252", "cp1252")],
)
def test_encodings(read, declared, encoding):
    content = f'<?xml version="1.0" encoding="{declared}"?>\r\n' + suite(case("é", '<failure message="ü"/>'))
    assert read(content.encode(encoding)).failures == ("c.é: ü",)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (" \n", "is empty"),
        (suite(PASS * 50)[:-5], "cut short"),
        ("<coverage>" + suite(PASS * 50) + "</coverage>", "<coverage>"),
        ("<html>" + "<p/>" * 100 + "</html>", "not JUnit"),
        ("<testsuite>" * 1500 + "</testsuite>" * 1500, "deeper than"),
        ("<testsuite>" * 50_000, "deeper than"),
        ('<!DOCTYPE t [<!ENTITY a "b">]>' + suite(case("&a;")), "entities"),
        ('<!DOCTYPE t SYSTEM "absent.dtd">' + suite(case("t", "&a;")), "entities"),
    ],
    ids=["empty", "truncated", "wrapped", "foreign", "deep", "very deep", "entity", "undeclared entity"],
)
def test_an_unreadable_file_has_a_reason_and_no_counts(read, content, reason):
    summary = read(content)
    assert reason in summary.unreadable
    assert summary.passed == 0


@pytest.mark.timeout(20)
@pytest.mark.parametrize("declaration", ['<!ENTITY e SYSTEM "{}">', '<!ENTITY % e SYSTEM "{}"> %e; <!ENTITY e "">'])
def test_an_external_entity_is_never_opened(read, tmp_path, declaration):
    os.mkfifo(pipe := tmp_path / "pipe")  # opening it would block
    assert read(f"<!DOCTYPE t [{declaration.format(pipe)}]>" + suite(case("t", "<failure>&e;</failure>"))).unreadable


def test_what_is_not_a_readable_file_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(parse.MAX_BYTES + 1)
    assert "regular file" in summarize(tmp_path / "pipe").unreadable
    assert "4 GiB" in summarize(tmp_path / "sparse").unreadable
    assert "No such file" in summarize(tmp_path / "absent").unreadable


def test_harmless_oddities_are_ordinary_input(read):
    output = f"<system-out>{'x' * 12_000_000}</system-out>"
    assert counts(read('\n<?xml version="1.0"?><!DOCTYPE testsuite>' + suite(case("t", output), PASS))) == (2, 0, 0, 0)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0,254", 0.254), ("2,503.1", 2503.1), ("1.234,5", 1234.5), ("1,234,567", 1234567), ("1.5s", 1.5), ("1e-3", 0.001)]
    + [(nonsense, 0) for nonsense in ("", "-3", "NaN", "inf", "soon")],
)
def test_odd_times(text, seconds):
    assert seconds_in(text) == seconds


def test_failures_are_ten_single_lines_that_name_the_cause(read):
    traceback = '<error message="collection failure">Traceback:\n  import x\nE   ImportError: no x\n</error>'
    failures = read(suite(case("first", traceback), case("t", '<failure message="a&#10;b"/>') * 30)).failures
    assert failures == ("c.first: ImportError: no x", *["c.t: a b"] * 9)


@pytest.mark.parametrize(
    "content",
    [
        suite(case("t", "<error>Error: cause\n\tat Frame.run(Frame.java:1)</error>")),
        suite(case("t", '<error message="Failed">Traceback (most recent call last):\n  x\nError: cause</error>')),
        suite(case("t", '<error>  File "a.py", line 1\n    x\nError: cause\n\nmore about it</error>')),
        suite(case("t", "<failure>def t():\nE   First\n\n> x\nE   Error: cause\nE\nE     - detail</failure>")),
        suite(case("t", '<failure message="Error: cause&#10;  &#10;  Use -v to get more diff"/>')),
        suite(case("t", '<failure message=""/><system-out>Error: cause</system-out>')),
        suite(case("t", "<error/>"), "<system-err>Error: cause</system-err>"),
    ],
)
def test_the_cause_is_found_without_a_message(read, content):
    assert read(content).failures == ("c.t: Error: cause",)


ANY_TEXT = st.text(st.characters(), max_size=12) | st.sampled_from(["]]>", "\x1b[31m\x00", "\ud800", "<a&b>"])
CASES = st.builds(Case, ANY_TEXT, ANY_TEXT, st.sampled_from(STATUSES), ANY_TEXT, ANY_TEXT, st.floats())


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(CASES, max_size=12), ANY_TEXT, st.integers(200, 2000))
def test_written_cases_read_back_whatever_their_text(tmp_path_factory, cases, name, piece_bytes):
    path = tmp_path_factory.getbasetemp() / "written.xml"
    write_cases(path, name, cases)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parse, "PIECE_BYTES", piece_bytes)
        assert counts(summarize(path)) == tuple(sum(case.status == status for case in cases) for status in STATUSES)
