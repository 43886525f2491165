"""What the bundled workflows call for each event. Stand-ins for nox and rigrun note their arguments."""

import shlex
import subprocess

import pytest
import yaml

from rigrun.run.ci_event import is_for_pull_request
from rigrun.workflows.files import render
from rigrun.workflows.steps import parse_home
from tests.support.actions import Actions, expand, merged_pull_request, pull_request, push
from tests.support.needs import PROJECT
from tests.support.repos import commit

DIPU, SHA = "DeepLink-org/deeplink.framework", "c" * 40
COMMITTED = PROJECT / ".github/workflows"
SECRETS = {"HF_TOKEN": "hf", "RIGRUN_READ_TOKEN": "read", "RIGRUN_PUBLISH_TOKEN": "write"}
NOTE = """
    #!/bin/bash
    printf '%q ' "${0##*/}" "$@"
    echo "#$HF_TOKEN$RIGRUN_PUBLISH_TOKEN$REQUIRE_COVERAGE"
    mkdir -p "$RUNNER_TEMP"/{run,report}
    [[ ${RUNNER_TEMP##*/} != "$FAILING" || $1 != -s ]]
"""


@pytest.fixture
def play(rig):
    def play(name, github, failing="", approved="false", folder=COMMITTED, **contexts):
        for tool in ("nox", "rigrun"):
            rig.write(f"tools/bin/{tool}", NOTE)
        rig.write("tools/bin/python", "#!/bin/sh\n")
        rig.write("bin/gh", f"#!/bin/sh\necho {approved}\n")
        rig.env["FAILING"], tools = failing, rig.path / "tools/bin"
        return Actions(rig, folder / f"{name}.yml", github, tools, secrets=SECRETS, **contexts).run()

    return play


def calls(run, job):
    """Each call's words; the last is `#` and the values that it could see."""
    return [shlex.split(line) for line in run.logs[job].splitlines() if not line.startswith("::")]


def sources(run, job):
    words = calls(run, job)[-1]
    return [words[at + 1] for at, word in enumerate(words) if word == "--source"]


def test_a_pull_request_is_tested_merged_with_its_base(play):
    run = play("dipu", pull_request(DIPU, SHA, "dev_v0.25"), vars={"REQUIRE_COVERAGE": "80"})
    words = calls(run, "dipu-camb")[-1]
    assert words[:7] == ["nox", "-s", "dipu-camb", "--", "--cluster", "camb", "--no-rehearse"]
    assert words[-1] == "#80"
    assert sources(run, "dipu-camb") == [f"dipu=@{SHA}+dev_v0.25", "diopi=@dev_v0.25"]
    assert (run.results["report"], run.results["deploy"]) == ("success", "skipped")
    assert "History is not restored" in run.logs["dipu-camb"]
    assert "Nothing is published" in run.logs["report"]


def test_another_repositorys_commits_and_tags_are_not_taken_for_the_sources(play):
    run = play("dipu", push("org/rigrun", SHA, "refs/tags/v1"))
    assert sources(run, "dipu-cuda") == []
    assert (run.results["report"], run.results["deploy"]) == ("success", "skipped")


@pytest.mark.parametrize(("repository", "ref"), [("org/rigrun", "main"), ("nod-ai/amd-shark-ai", SHA)])
def test_iree_s_main_never_meets_the_pinned_amd_shark_whose_server_refuses_its_modules(play, repository, ref):
    run = play("iree-llama-fp8", push(repository, SHA))
    assert sources(run, "iree-llama-fp8") == ["iree=@main", f"amd-shark=@{ref}"]


def test_runners_that_do_their_own_work_need_no_ssh(play):
    run = play("dipu", push(DIPU, SHA, "refs/tags/v1"))
    clusters = yaml.safe_load((PROJECT / "ci/clusters.yaml").read_text())
    for job, runner in {"dipu-ascend": "tps-ascend-ci-910b", "deploy": "tps-sco-ci"}.items():
        words = calls(run, job)[-1]
        assert run.jobs[job]["runs-on"] == runner
        assert "host" not in clusters[words[words.index("--cluster") + 1]]


def test_a_workflow_written_for_upstream_tests_the_event_under_any_name(play, rig, monkeypatch):
    monkeypatch.chdir(PROJECT)
    file = rig.write("up/dipu.yml", render(["dipu"], parse_home(f"org/rigrun@{'a' * 40}"))["dipu.yml"])
    run = play("dipu", push("org/renamed", SHA, "refs/tags/v1"), folder=file.parent)
    assert sources(run, "dipu-cuda") == [f"dipu=@{SHA}"]
    assert calls(run, "deploy")[0][:4] == ["rigrun", "deploy", "--cluster", "sco-runner"]
    checkouts = [job["steps"][0]["with"] for name, job in run.jobs.items() if name not in ("approve", "changed-paths")]
    assert {(place["repository"], place["ref"]) for place in checkouts} == {("org/rigrun", "a" * 40)}


def test_only_a_pull_request_is_compared_with_its_base(play, rig, monkeypatch):
    ci = {"runner": "gpu", "cluster": "local", "source": "app", "against": True, "first": "test"}
    app = {"url": "https://example.invalid/org/app", "commit": SHA}
    workflow = {"push": {}, "pull_request": {}}
    rig.suite({"test": {"run": "true"}}, sources={"app": app}, ci=ci | {"workflow": workflow})
    monkeypatch.chdir(rig.path)
    folder = rig.write("up/s.yml", render([], parse_home(f"org/rigrun@{'a' * 40}"))["s.yml"]).parent
    run = play("s", pull_request("org/app", SHA, "dev"), folder=folder)
    assert calls(run, "s")[-1][-3:-1] == ["--against", "app=dev"]
    assert "--against" not in run.logs["s-first"] + play("s", push("org/app", SHA), folder=folder).logs["s"]


def test_a_copy_that_lacks_rigrun_installs_nothing_of_its_own(rig):
    step = yaml.safe_load((COMMITTED / "primus.yml").read_text())["jobs"]["report"]["steps"][1]
    env = rig.env | {"RIGRUN_PYTHON": "true", "RUNNER_TEMP": str(rig.scratch)}
    done = subprocess.run(["bash", "-ec", step["run"]], cwd=rig.path, env=env, capture_output=True, check=False)
    assert done.returncode == 1
    assert b"--suites-from" in done.stdout


def test_first_jobs_hold_the_others_back_and_after_only_orders(play):
    results = play("dipu", push(DIPU, SHA, "refs/tags/v1"), failing="dipu-cuda-first").results
    assert {job for job, result in results.items() if result != "skipped"} == {"dipu-cuda-first", "report"}
    assert results["report"] == "failure"
    run = play("primus", push("AMD-AGI/Primus", SHA), failing="primus-torch")
    assert run.jobs["primus-jax"]["needs"] == ["primus-torch"]
    assert run.results == {"primus-torch": "failure", "primus-jax": "success", "report": "failure"}


@pytest.mark.parametrize("name", ["dipu", "perplexity", "e2e-sweep"])
def test_an_unapproved_fork_reaches_no_cluster_and_is_red(play, name):
    results = play(name, pull_request(DIPU, SHA, fork="other/fork")).results
    results.pop("changed-paths", None)
    assert {job: it for job, it in results.items() if it != "skipped"} == {"approve": "failure", "report": "failure"}


def test_each_secret_reaches_one_step_and_none_reaches_an_approved_fork(play):
    results = {"RIGRUN_RESULTS": "results.git"}
    own = play("e2e-sweep", pull_request(DIPU, SHA), vars=results)
    assert [words[-1] for job in ("e2e-sweep", "report") for words in calls(own, job)] == [
        "#read",
        "#hf",
        "#",
        "#write",
    ]
    fork = play("e2e-sweep", pull_request(DIPU, SHA, fork="other/fork"), approved="true", vars=results)
    assert set(fork.results.values()) == {"success"}
    assert [words[-1] for job in ("e2e-sweep", "report") for words in calls(fork, job)] == ["#", "#", "#"]
    assert expand(fork.jobs["report"]["steps"][0]["with"]["ref"], fork.context) == "b" * 40  # the base's code


def test_an_input_becomes_words_and_nothing_else(play, rig):
    text = """test-config --config-keys * 'a b' "it's" '' $(touch made) `id` $HOME ; ~"""
    run = play("e2e-sweep", push("org/rigrun", SHA), inputs={"generate-cli-command": text, "ref": "a$(id)"})
    words = calls(run, "e2e-sweep")[-1]
    assert words[words.index("--", 4) + 1 : -1] == shlex.split(text)
    assert sources(run, "e2e-sweep") == ["inferencex=@a$(id)"]
    assert not (rig.path / "made").exists()
    unclosed = play("e2e-sweep", push("org/rigrun", SHA), inputs={"generate-cli-command": "full-sweep 'a"})
    assert unclosed.results["e2e-sweep"] == "failure"
    assert "nox" not in unclosed.logs["e2e-sweep"]


@pytest.mark.parametrize(("changed", "result"), [(["dicp/a\nb.py"], "skipped"), (["dicp/a", "dipu/dicp/a"], "success")])
def test_a_change_that_the_paths_leave_out_skips_the_required_check_and_never_leaves_it_pending(
    play, rig, changed, result
):
    assert yaml.safe_load((COMMITTED / "dipu.yml").read_text())["on"]["pull_request"] == {}
    commit(rig.path / "app", {"file": ""})
    event = merged_pull_request(rig.path / "app", DIPU, dict.fromkeys(changed, ""))
    run = play("dipu", event, repository=rig.path / "app")
    results = [run.results[job] for job in ("changed-paths", "dipu-camb", "report")]
    assert results == ["success", result, result], run.logs["changed-paths"]


def test_a_merge_queue_and_a_release_test_their_commit(play, rig, monkeypatch):
    monkeypatch.chdir(rig.path)
    workflow = {"merge_group": {"branches": "main"}, "release": {}, "install": "true"}
    workflow["deploy"] = {"runner": "r", "cluster": "local"}
    ci = {"runner": "r", "cluster": "local", "source": "app", "follow_base": "lib", "workflow": workflow}
    repositories = {name: {"url": f"https://example.org/{name}", "branch": "main"} for name in ("app", "lib")}
    rig.suite({"t": {"run": "true"}}, sources=repositories, ci=ci)
    file = rig.write("up/s.yml", render([], None)["s.yml"])
    triggers = yaml.safe_load(file.read_text())["on"]
    assert (triggers["merge_group"], triggers["release"]) == ({"branches": ["main"]}, {"types": ["published"]})

    queue = {"event_name": "merge_group", "event": {"merge_group": {"base_ref": "refs/heads/dev"}}}
    run = play("s", push("org/app", SHA, "refs/heads/gh-readonly-queue/dev/pr-1") | queue, folder=file.parent)
    assert sources(run, "s") == [f"app=@{SHA}", "lib=@dev"]
    assert (run.results["report"], run.results["deploy"]) == ("success", "skipped")
    run = play("s", push("org/app", SHA, "refs/tags/v1") | {"event_name": "release"}, folder=file.parent)
    assert (sources(run, "s"), run.results["deploy"]) == ([f"app=@{SHA}"], "success")
    monkeypatch.setenv("GITHUB_EVENT_NAME", "merge_group")
    assert is_for_pull_request()
