"""A generated workflow's own steps, with the real rigrun, git, ssh and Slurm."""

import json
import signal

import pytest

from tests.support.actions import Actions, merged_pull_request, push
from tests.support.clusters import BEGIN, await_starts
from tests.support.repos import commit, git, private_server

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


def test_a_suite_of_its_own_repository_tests_the_event_and_only_the_mainline_teaches(rig):
    ci = {"workflow": {"push": {}, "pull_request": {}, "install": "true"}, "runner": "x", "cluster": "local"}
    rig.suite({"check": {"source": ".", "run": "bash check.sh"}}, ci=ci)
    rig.clusters(local={})
    commit(rig.path, GOOD | {".gitignore": "/cache/\n/locks/\n/actions*/\n__pycache__/\n"})
    assert rig.invoke("workflows").status == 0
    file, tip = rig.path / ".github/workflows/s.yml", commit(rig.path)
    pushed = Actions(rig, file, push("org/app", tip), repository=rig.path).run()
    assert merged(pushed)["runs"][0]["provenance"]["off_mainline"] == {}, pushed.logs
    event = merged_pull_request(rig.path, "org/app", BAD)
    assert Actions(rig, file, event, repository=rig.path).run().results["s"] == "failure"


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


def test_a_breaking_change_turns_red_where_the_source_is_the_checkout(rig):
    """The base's file shows that the merge is tested, and GitHub would refuse the name of the job's."""
    (rig.path / "ci/rigrun").mkdir(parents=True)
    job = {"source": "app", "run": 'cp meanwhile "$JOB_DIR/12:30 <a>?"; bash check.sh'}
    ci = {"workflow": {"pull_request": {}}, "runner": "x", "cluster": "local", "source": "app"}
    rig.suite({"check": job}, sources={"app": {"url": "../..", "branch": "main"}}, ci=ci)
    commit(rig.path, GOOD)
    assert rig.invoke("workflows").status == 0
    commit(rig.path)
    event = merged_pull_request(rig.path, "org/app", BAD)
    run = Actions(rig, rig.path / ".github/workflows/s.yml", event, repository=rig.path).run()
    assert run.results == {"approve": "skipped", "s": "failure", "report": "failure"}, run.logs
    (check,) = merged(run)["jobs"]
    assert check["reason"] == "exit"
    assert (run.temp("report") / "report" / check["files"] / "12:30 <a>?").exists()


def test_git_gets_a_token_for_a_private_source_and_nothing_else_does(rig):
    (rig.path / "ci/rigrun").mkdir(parents=True)
    rig.clusters(local={"pass_env": ["RIGRUN_*"]})
    rig.write("scratch/.gitconfig", "[credential]\nhelper = store\n")
    event = push("org/app", commit(rig.path / "org/app", GOOD)) | {"token": "token-of-the-job"}
    with private_server(rig.path, "token-of-the-job") as server:
        rig.env |= {"HOME": str(rig.scratch), "GIT_TRACE": str(rig.scratch / "trace"), "no_proxy": "127.0.0.1"}
        rig.env["GITHUB_SERVER_URL"] = server
        sources = {"app": {"url": f"{server}/org/app", "branch": "main"}}
        ci = {"workflow": {"push": {}}, "runner": "x", "cluster": "local", "source": "app"}
        rig.suite({"check": {"source": "app", "run": "env; cat .git/config check.sh"}}, sources=sources, ci=ci)
        assert rig.invoke("workflows").status == 0
        run = Actions(rig, rig.path / ".github/workflows/s.yml", event, secrets={"RIGRUN_READ_TOKEN": "read"}).run()
    assert run.results == {"s": "success", "report": "success"}, run.logs
    stored = [file for file in rig.path.rglob("*") if file.is_file() and b"token-of-the-job" in file.read_bytes()]
    assert stored == []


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
