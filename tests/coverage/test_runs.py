"""Coverage in a run: counters, gcovr where the job ran, the gate and the upload."""

import os

import pytest

from rigrun.errors import UserError
from rigrun.load.loader import load_suite
from tests.support.coverage import BUILD, MAIN, hits, measuring_suite
from tests.support.needs import PROJECT, lacking
from tests.support.repos import commit, git

UPLOAD = 'cp "$COVERAGE_XML" "$SITE/$BRANCH-$COMMIT.xml"'


def own_hits(outcome, job):
    (lines,) = hits(outcome.files(job) / "coverage/gcovr.xml").values()
    return lines[1], lines[2]


def test_on_slurm_each_job_has_its_own_counters_and_the_site_gets_the_result(lab_rig):
    app = measuring_suite(lab_rig, min_total=100, upload=["main"])
    lab_rig.cluster("camb", upload_coverage=UPLOAD, env={"SITE": str(lab_rig.scratch)})
    outcome = lab_rig.run("--cluster", "camb")
    assert outcome.status == 0, outcome.output
    assert [own_hits(outcome, job) for job in ("test[1]", "test[2]")] == [(1, 0), (0, 1)]
    assert not list(lab_rig.root("camb").rglob("builds/**/*.gcda"))
    assert outcome.jobs["coverage"]["metrics"] == {"total_percent": 100}
    assert outcome.verdicts["coverage-upload"] == "passed"
    assert hits(lab_rig.scratch / f"main-{git(app, 'rev-parse', 'HEAD')}.xml")["src/main.cpp"][3] == 2


def test_a_failed_job_at_the_end_of_a_chain_brings_its_own_data(rig):
    jobs = {
        "warm": {"from": "build", "run": "./main 2", "cache": True},
        "test": {"from": "warm", "run": './main 1; "$TOOLS/coverage" run -p src/tool.py 1; exit 3', "coverage": True},
    }
    measuring_suite(rig, jobs)
    outcome = rig.run()
    assert outcome.verdicts == {"build": "passed", "warm": "passed", "test": "exit", "coverage": "passed"}
    assert "status 3" in outcome.jobs["test"]["message"]
    assert own_hits(outcome, "test") == (1, 0)
    assert hits(outcome.files("coverage") / "coverage.xml")["src/tool.py"] == {1: 1, 2: 1, 3: 1, 6: 0}


def test_jobs_of_root_take_turns_at_gcov(rig):
    if not os.access("/", os.W_OK):
        lacking("root, for whom gcov writes into /")
    measuring_suite(rig, setup='mkdir "$SCRATCH/busy"; sleep 1; rmdir "$SCRATCH/busy"; PATH=$TOOLS:$PATH')
    rig.clusters(local={"jobs": 2})
    outcome = rig.run()
    assert [own_hits(outcome, job) for job in ("test[1]", "test[2]")] == [(1, 0), (0, 1)], outcome.output


def test_a_pull_request_is_gated_on_its_own_lines_and_uploads_nothing(rig):
    app = measuring_suite(rig, upload=["*"], min_changed_env="REQUIRE_COVERAGE")
    rig.clusters(local={"env": {"REQUIRE_COVERAGE": "50"}, "upload_coverage": "false"})
    git(app, "checkout", "-q", "--detach")
    git(app, "update-ref", "refs/pull/7/head", commit(app, {"src/main.cpp": MAIN + "int new_() { return 0; }\n"}))
    git(app, "checkout", "-q", "main")
    commit(app, {"src/main.cpp": "int old() { return 0; }\n" + MAIN})
    outcome = rig.run("--source", "app=@refs/pull/7/head+main", env={"REQUIRE_COVERAGE": ""})
    assert (outcome.status, outcome.verdicts["coverage"]) == (1, "threshold"), outcome.output
    assert outcome.jobs["coverage"]["lines"] == ["src/main.cpp: never ran 7"]
    assert "coverage-upload" not in outcome.jobs
    assert rig.invoke("report", "--junit", outcome.folder, "--min-rate", "0.1").status == 1
    assert "never ran 7" in rig.invoke("--search-root", PROJECT, "coverage", "--data", outcome.folder).output
    assert rig.invoke("coverage", "--data", outcome.folder, env={"REQUIRE_COVERAGE": "0"}).status == 0
    assert rig.run("--resume", outcome.folder, env={"REQUIRE_COVERAGE": "0"}).status == 0


def test_a_partial_run_is_not_judged_and_a_failed_upload_is_loud(rig):
    measuring_suite(rig, min_total=100, upload=["main"])
    rig.clusters(local={"upload_coverage": "echo no route; exit 4"})
    for only in ("build", "test[1]"):
        outcome = rig.run("--only", only)
        assert (outcome.status, outcome.verdicts["coverage"]) == (0, "skipped"), outcome.output
    outcome = rig.run()
    assert (outcome.status, outcome.verdicts["coverage"], outcome.verdicts["coverage-upload"]) == (
        1,
        "passed",
        "upload",
    )
    assert "no route" in outcome.output


@pytest.mark.parametrize(
    ("command", "settings", "verdicts"),
    [
        ("rm src/*.gcno", {}, ("passed", "no-results")),
        ("true", {}, ("passed", "no-results")),
        ("./main 1", {"gcovr": ["--no-such-option"]}, ("coverage", "blocked")),
    ],
)
def test_a_run_that_measured_nothing_is_red(rig, command, settings, verdicts):
    measuring_suite(rig, {"test": {"from": "build", "run": command, "coverage": True}}, **settings)
    outcome = rig.run()
    assert (outcome.status, outcome.verdicts["test"], outcome.verdicts["coverage"]) == (1, *verdicts), outcome.output


@pytest.mark.parametrize(
    ("top", "job", "words"),
    [
        ({}, {"source": "app"}, "needs a top-level 'coverage'"),
        ({"coverage": {"source": "ap"}}, {"source": "app"}, "Did you mean 'app'"),
        ({"coverage": {"source": "app"}}, {}, "must start in the source 'app'"),
        ({"coverage": {"source": "app"}}, {"source": "app", "cache": True}, "never cached"),
    ],
)
def test_mistakes_are_refused_when_the_suite_loads(rig, top, job, words):
    file = rig.suite({"test": {"run": "true", "coverage": True, **job}}, sources={"app": {"path": "."}}, **top)
    with pytest.raises(UserError, match=words):
        load_suite("s", file)


def test_a_job_in_a_container_counts_in_its_own_tree(lab_rig, image):
    jobs = {
        "static": {"source": "app", "run": f"{BUILD} -static", "cache": True},
        "boxed": {"from": "static", "image": image, "workdir": "/w", "run": "./main 1; test -e src/main.gcda"},
    }
    measuring_suite(lab_rig, jobs)
    outcome = lab_rig.run("--cluster", "camb", "--only", "boxed")
    assert outcome.verdicts["boxed"] == "passed", outcome.output
    assert outcome.verdicts["coverage"] == "no-results"  # the suite has no job that measures
