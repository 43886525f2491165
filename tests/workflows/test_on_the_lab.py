"""A generated workflow's own steps, with the real rigrun, git, ssh and Slurm."""

import json
import signal

import pytest

from tests.support.actions import Actions, pull_request, push
from tests.support.clusters import BEGIN, await_starts
from tests.support.repos import commit, git

pytestmark = pytest.mark.xdist_group("workflows")
GOOD, BAD = {"check.sh": "true\n"}, {"check.sh": "false\n"}


@pytest.fixture
def app(lab_rig):
    folder = lab_rig.path / "org/app"
    commit(folder, GOOD)
    return folder


def generate(rig, app, **workflow):
    (rig.path / "ci/rigrun").mkdir(parents=True)  # a copy of rigrun's own repository
    ci = {"workflow": {"push": {}, "pull_request": {}, **workflow}, "runner": "x", "cluster": "cuda", "source": "app"}
    sources = {"app": {"url": str(app), "commit": git(app, "rev-parse", "HEAD")}}
    job = {"source": "app", "devices": 1, "env": {"N": "check"}, "run": BEGIN + "bash check.sh"}
    rig.suite({"check": job}, sources=sources, ci=ci)
    done = rig.invoke("workflows")
    assert done.status == 0, done.output
    return rig.path / ".github/workflows/s.yml"


def merged(run):
    return json.loads((run.temp("report") / "report/report.json").read_text())


def test_a_good_tag_is_published_and_deployed(lab_rig, app):
    lab_rig.cluster("cuda", deploy=f'echo "$TAG $COMMIT" >{lab_rig.scratch}/deployed')
    file = generate(lab_rig, app, deploy={"runner": "x", "cluster": "cuda"})
    tagged = commit(app, {"news": ""})
    git(app, "tag", "v1")
    git(lab_rig.path, "init", "--quiet", "--bare", "--initial-branch=main", results := lab_rig.path / "results.git")
    run = Actions(lab_rig, file, push("org/app", tagged, "refs/tags/v1"), vars={"RIGRUN_RESULTS": str(results)}).run()
    assert run.results == {"approve": "skipped", "s": "success", "report": "success", "deploy": "success"}, run.logs
    assert (lab_rig.scratch / "deployed").read_text() == f"v1 {tagged}\n"
    assert git(results, "ls-tree", "-r", "--name-only", "main").count("report.json") == 2  # the run's, and the merged


def test_a_breaking_commit_turns_red_although_the_pin_is_good(lab_rig, app):
    file = generate(lab_rig, app)
    git(app, "switch", "--quiet", "--create", "change")
    run = Actions(lab_rig, file, pull_request("org/app", commit(app, BAD))).run()
    assert run.results == {"approve": "skipped", "s": "failure", "report": "failure"}, run.logs
    assert [(job["name"], job["reason"]) for job in merged(run)["jobs"]] == [("check", "exit")]


def test_a_job_that_never_uploaded_is_missed(lab_rig, app):
    """The event's commit is another repository's, which the source does not have."""
    run = Actions(lab_rig, generate(lab_rig, app), push("org/suites", "c" * 40)).run(without=[("s", "Upload the run")])
    assert run.results == {"approve": "skipped", "s": "success", "report": "failure"}, run.logs
    assert "The expected suite s is missing." in merged(run)["why_not_ok"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_cancelled_or_killed_step_leaves_no_job(lab_rig, app, number):
    def stop_the_session(step, process):
        if step["name"] == "Run s":
            await_starts(lab_rig, "check")
            process.send_signal(number)

    file = generate(lab_rig, app)
    run = Actions(lab_rig, file, push("org/app", commit(app, {"check.sh": "sleep 300\n"}))).run(during=stop_the_session)
    assert not lab_rig.lab.squeue()
    assert [job["reason"] for job in merged(run)["jobs"]] == ["cancelled"], run.logs
    assert run.results["report"] == "failure"
