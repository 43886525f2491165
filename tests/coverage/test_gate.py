"""The gate on a project's own data, as `invoke coverage` runs it."""

import json
import os
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html

from rigrun.coverage.repository import Base, Repository
from rigrun.errors import UserError
from rigrun.load.suite import Coverage
from rigrun.load.values import percent
from rigrun.run.coverage.command import measure
from tests.support.coverage import BUILD, hits, project
from tests.support.repos import commit, git
from tests.support.rig import BIN

TEN = "".join(f"line{number}();\n" for number in range(10))


def cobertura(files, source="."):
    classes = "".join(
        f'<class filename="{path}"><lines>'
        + "".join(f'<line number="{number}" hits="{count}"/>' for number, count in enumerate(counts, 1))
        + "</lines></class>"
        for path, counts in files.items()
    )
    return f"<coverage><sources><source>{source}</source></sources><classes>{classes}</classes></coverage>"


@pytest.fixture
def repo(tmp_path):
    """On a branch that changed the last two of the ten lines of src/a.cpp."""
    commit(tmp_path / "repo", {"src/a.cpp": TEN})
    git(tmp_path / "repo", "checkout", "-qb", "topic")
    commit(tmp_path / "repo", {"src/a.cpp": TEN.replace("8", "x").replace("9", "y")})
    return tmp_path / "repo"


@pytest.fixture
def gate(repo, tmp_path):
    def gate(*reports, maps=(), base="main", **options):
        (tmp_path / "data").mkdir(exist_ok=True)
        for number, report in enumerate(reports):
            (tmp_path / f"data/{number}.xml").write_text(cobertura(report) if isinstance(report, dict) else report)
        return measure([str(tmp_path / "data")], str(repo), base, maps, tmp_path / "out", options)

    return gate


def test_lines_that_ran_in_any_job_count(gate):
    verdict = gate({"src/a.cpp": [1] * 5 + [0] * 5}, {"src/a.cpp": [0] * 8 + [1, 0]}, min_total=60, min_changed=50)
    assert (verdict.status, verdict.metrics) == ("passed", {"total_percent": 60, "changed_percent": 50})


LCOV = "\ufeffTN:\r\nSF:src/a.cpp\r\nDA:1,4400000000,sum\r\nDA:2,0\r\nDA:3,-1\r\nDA:4,1\r\nend_of_record\r\n"
PYTHON = {"files": {"src/a.cpp": {"executed_lines": [1, 4, 5], "missing_lines": [2, 3], "excluded_lines": [5]}}}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("lcov.info", LCOV, "50% (2 of 4)"),
        ("coverage.dat", LCOV, "50% (2 of 4)"),
        ("coverage.json", json.dumps(PYTHON), "50% (2 of 4)"),
        ("cut.info", LCOV[:-16], "src/a.cpp has no end"),
        ("llvm.json", '{"type": "llvm.coverage.json.export"}', "write lcov"),
        ("manual.info", "This is no data", "100% (1 of 1)"),
    ],
)
def test_no_format_is_passed_over(gate, tmp_path, name, content, words):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / name).write_text(content)
    assert words in gate({"src/a.cpp": [1]}, base=None).message


def test_data_from_before_an_edit_does_not_count(gate, repo):
    assert gate({"src/a.cpp": [1] * 10}).status == "passed"
    (repo / "src/a.cpp").write_text(f"{TEN}untested();\n")
    os.utime(repo / "src/a.cpp", (0, time.time() + 5))
    assert gate().message == "src/a.cpp was edited after the data was written"


def test_nor_does_it_once_the_edit_is_committed(gate, repo, monkeypatch):
    assert gate({"src/a.cpp": [1] * 10}).status == "passed"
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{int(time.time()) + 9} +0000")
    commit(repo, {"src/a.cpp": f"untested();\n{TEN}"})
    os.utime(repo / "src/a.cpp", (0, time.time() + 5))
    assert gate().message == "src/a.cpp was edited after the data was written"


def test_new_device_code_needs_data(gate, repo):
    commit(repo, dict.fromkeys(["src/k.cu", "src/k.hip", "src/k.cuh"], "kernel();"))
    assert gate({"src/a.cpp": [1] * 10}).lines == ("src/k.cu: no data", "src/k.hip: no data")


@pytest.mark.parametrize(
    ("counts", "options", "status"),
    [
        ([1] * 9 + [0], {"min_total": 90}, "passed"),
        ([1] * 9 + [0], {"min_total": 90.01}, "failed"),
        ([1] * 9 + [0], {"min_changed": 51}, "failed"),
        ([1] * 9 + [0], {"min_changed": 90, "whole_file": True}, "passed"),
        ([0] * 8 + [1, 1], {"min_changed": 100}, "passed"),
        ([0] * 8 + [1, 1], {"min_changed": 21, "whole_file": True}, "failed"),
    ],
)
def test_thresholds(gate, counts, options, status):
    verdict = gate({"src/a.cpp": counts}, **options)
    assert (verdict.status, verdict.reason) == (status, "threshold" if status == "failed" else None)


@pytest.mark.parametrize(
    ("reports", "options", "words"),
    [
        ([], {}, "no coverage data arrived"),
        ([{}], {}, "lists no source file"),
        ([{"src/a.cpp": [0] * 10}], {}, "counters did not arrive"),
        ([{"src/a.cpp": [1] * 30}], {}, "another version"),
        ([{"src/a.cpp": [1]}, {"/far/away/src/a.cpp": [1]}], {}, "--map /far/away=."),
        ([{"src/a.cpp": [1]}, ""], {}, "is not whole"),
        ([cobertura({"src/a.cpp": [1]})[:-20]], {}, "is not whole"),
        ([{"src/a.cpp": [1]}], {"include": ("scr",)}, "fits 'scr'"),
        ([{"src/a.cpp": [1]}], {"exclude": ("src",)}, "files that should be measured"),
    ],
)
def test_it_fails_without_evidence_even_with_no_minimum(gate, tmp_path, reports, options, words):
    verdict = gate(*reports, **options)
    assert (verdict.status, verdict.reason) == ("failed", "no-results")
    assert words in verdict.message
    assert "<failure" in (tmp_path / "out/junit.xml").read_text()


def test_a_changed_file_that_was_never_compiled_fails_unless_it_is_excluded(gate, repo):
    for name in ("new é.cpp", "new.h", "new.py", "empty.py"):
        (repo / "src" / name).write_text("# nothing\n" if name == "empty.py" else "work()\n")
    data = {"src/a.cpp": [1] * 10}
    assert gate(data).lines == ("src/new é.cpp: no data",)
    assert gate(data, include=("src",)).lines == ("src/new é.cpp: no data", "src/new.py: no data")
    assert gate(data, include=("src/**/*",), exclude=("*/new*",)).status == "passed"


def test_source_stays_text_in_the_page(gate, repo, tmp_path):
    (repo / "src/a.cpp").write_bytes(b"</li><script>\xff</script>\r\n")
    gate({"src/a.cpp": [1]})
    assert html.parse(tmp_path / "out/coverage.html").xpath("//li/text()") == ["</li><script>\ufffd</script>"]


def test_cluster_paths_are_mapped(gate, tmp_path):
    report = cobertura({"a.cpp": [1, 0], "/usr/include/vector": [0]}, source="/lustre/run 7/code")
    assert gate(report, maps=["/lustre/run 7/code=src"]).status == "passed"
    assert hits(tmp_path / "out/coverage.xml") == {"src/a.cpp": {1: 1, 2: 0}}


def test_neither_a_move_nor_the_base_s_own_progress_is_a_change(gate, repo):
    git(repo, "checkout", "-q", "main")
    git(repo, "checkout", "-qb", "move")
    git(repo, "mv", "src/a.cpp", "src/b.cpp")
    verdict = gate({"src/b.cpp": [1] + [0] * 9}, base="topic", min_changed=100)
    assert verdict.status == "passed"
    assert "no measured line of code changed" in verdict.message


def test_a_minimum_for_changed_lines_needs_a_base(gate):
    with pytest.raises(UserError, match="without a base"):
        gate({"src/a.cpp": [1]}, base=None, min_changed=80)
    with pytest.raises(UserError, match="shares no commit"):
        gate({"src/a.cpp": [1]}, base="mian")


@pytest.mark.parametrize("text", ["0.8", "101", "-1", "nan", "", "80%%"])
def test_a_doubtful_percentage_is_refused(text):
    with pytest.raises(ValueError, match="percentage"):
        percent(text)


@settings(max_examples=15)
@given(st.lists(st.sampled_from([None, "", "++ b/x", "@@ -1 +9 @@", "diff --git a/y b/y", "a\fb", "é\r"]), max_size=8))
def test_exactly_the_added_lines_are_found(tmp_path_factory, added):
    old, new = tmp_path_factory.mktemp("old"), tmp_path_factory.mktemp("new")
    (old / "a b.c").write_text("".join(f"kept {n}\n" for n, line in enumerate(added) if line is None))
    (new / "a b.c").write_text("".join(f"kept {n}\n" if line is None else f"{line}\n" for n, line in enumerate(added)))
    changed = Repository(new, Coverage()).changed_lines(Base(old))
    assert changed.get("a b.c", []) == [number for number, line in enumerate(added, 1) if line is not None]


def test_real_counters_and_python_data_agree_with_diff_cover(rig):
    project(rig.path / "app")
    app = rig.path / "app"
    for name, more in (("main.cpp", "int three() { return 0; }\n"), ("tool.py", "print('end')\n")):
        with (app / "src" / name).open("a") as file:
            file.write(more)
    subprocess.run(f"{BUILD} && ./main 1 && {BIN}/coverage run -p src/tool.py 1", shell=True, cwd=app, check=True)
    done = rig.invoke("coverage", "--data", app, "--repo", app, "--base", "main", "--min-changed", "60%", "--out", "c")
    assert done.status == 1, done.output
    assert "50% (1 of 2) of changed lines" in done.output
    assert "src/main.cpp: never ran 6" in done.output
    assert hits(rig.path / "c/coverage.xml")["src/tool.py"] == {1: 1, 2: 1, 3: 1, 6: 0, 7: 1}
    missed = html.parse(rig.path / "c/coverage.html").xpath("//li[@class='missed']/text()")
    assert missed == ["int two() { return 0; }", "int three() { return 0; }", "    print('two')"]
    peer = [BIN / "diff-cover", rig.path / "c/coverage.xml", "--compare-branch", "main", "--format", "json:../peer"]
    subprocess.run(peer, cwd=app, check=True, capture_output=True)
    assert json.loads((rig.path / "peer").read_text())["total_percent_covered"] == 50
    subprocess.run([BIN / "gcovr", "--json", rig.path / "g.json"], cwd=app, check=True, capture_output=True)
    measure([str(rig.path / "g.json")], str(app), None, [], rig.path / "j", {})
    assert hits(rig.path / "j/coverage.xml")["src/main.cpp"] == hits(rig.path / "c/coverage.xml")["src/main.cpp"]


@pytest.mark.parametrize(
    ("data", "out", "message"),
    [
        ("build/*.xml", "build", "would overwrite an input"),
        (".", "build", "another tool's coverage.xml"),
        ("build", "build/coverage.xml", "File exists"),
    ],
)
def test_out_never_costs_the_project_its_own_report(rig, data, out, message):
    own = rig.write("build/coverage.xml", cobertura({"a.c": [1]}))
    refused = rig.invoke("coverage", "--data", data, "--out", out)
    assert (refused.status, message in refused.stderr, own.exists()) == (2, True, True), refused.output
