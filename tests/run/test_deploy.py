import pytest

from tests.support.repos import commit, git

TAG = "v1.2;$(id)"


@pytest.fixture
def app(rig):
    app = rig.path / "app"
    commit(app, {"verdict": "true\n"})
    git(app, "tag", "--annotate", "--message", "Release", TAG)
    commit(app, {"verdict": "false\n"})
    git(app, "tag", "v2")
    sources = {"app": {"url": str(app), "branch": "main"}, "data": {"url": str(app), "branch": "main"}}
    jobs = {"test": {"source": "app", "run": "bash verdict"}, "other": {"uses": ["data"], "run": "true"}}
    rig.suite(jobs, sources=sources)
    rig.write("suites/s/rehearsal/suite.yaml", {"extends": "../suite.yaml"})
    hook = 'echo "$TAG $COMMIT" >"$SITE/deployed"'
    rig.clusters(
        site={"deploy": hook, "env": {"SITE": str(rig.scratch)}}, broken={"deploy": "echo no room; false | cat"}
    )
    return app


def deploy(rig, run, *options, tag=TAG, cluster="site"):
    return rig.invoke("deploy", "--tag", tag, "--cluster", cluster, "--run", run.folder, *options)


def test_a_tag_that_passed_is_deployed(rig, app):
    run = rig.run("--source", f"app=@refs/tags/{TAG}")
    assert deploy(rig, run, "--dry-run").status == 0
    for words, refused in {
        "but the tag is": deploy(rig, run, tag="v2"),
        "has no commit": deploy(rig, run, tag="main"),
        "no run of t": deploy(rig, run, "--expect", "t"),
        "no 'deploy' command": deploy(rig, run, cluster="local"),
    }.items():
        assert (refused.status, words in refused.output) == (2, True), refused.output
    broken = deploy(rig, run, cluster="broken")
    assert (broken.status, "no room" in broken.output) == (1, True)
    assert not (rig.scratch / "deployed").exists()
    assert deploy(rig, run).status == 0
    assert (rig.scratch / "deployed").read_text() == f"{TAG} {git(app, 'rev-parse', 'main~')}\n"


def test_a_folder_of_runs_may_hold_a_suite_without_the_repository(rig, app):
    rig.suite({"lint": {"run": "true"}}, name="t")
    assert rig.invoke("run", "--suite", "t", "--out", "all/t").status == 0
    options = ("deploy", "--tag", TAG, "--cluster", "site", "--run", "all", "--expect", "t")
    assert "no suite of these runs has a repository" in rig.invoke(*options).stderr
    assert rig.invoke("run", "--suite", "s", "--source", f"app=@{TAG}", "--out", "all/s").status == 0
    assert "Did you mean 'app'" in rig.invoke(*options, "--source", "ap").stderr
    assert not (rig.scratch / "deployed").exists()
    assert rig.invoke(*options, "--source", "app").status == 0
    assert (rig.scratch / "deployed").exists()


@pytest.mark.parametrize(
    ("options", "tag", "words"),
    [
        ([], "v2", "did not pass"),
        (["--only", "other"], "v2", "not a complete one"),
        (["--source", "app=app"], "v2", "local changes, such as verdict"),
        (["--source", f"app=@{TAG}", "--rehearse"], TAG, "rehearsal"),
        (["--source", f"app=@{TAG}", "--source", f"data=@{TAG}"], TAG, "replaced 'data'"),
    ],
)
def test_other_runs_are_no_evidence(rig, app, options, tag, words):
    (app / "verdict").write_text("true\n")
    refused = deploy(rig, rig.run(*options), tag=tag)
    assert (refused.status, words in refused.output) == (2, True), refused.output
    assert not (rig.scratch / "deployed").exists()
