"""One run over several clusters. These are all on this machine; `far` fails the test if it is contacted."""

import json
import re
import shlex

import pytest

from tests.support.devices import note, noted

SHOW = 'echo "$SITE"'
ECHO_ARGUMENTS = """
def jobs(arguments, context):
    return {"j": {"runner": "a", "run": 'echo "$WORDS"; test -e "$SCRATCH/go"', "env": {"WORDS": repr(arguments)}}}
"""


@pytest.fixture(autouse=True)
def site(rig):
    def cluster(name, *runners):
        return {"root": name, "runners": list(runners), "hardware": f"hw-{name}", "env": {"SITE": name}}

    rig.write("bin/ssh", f"#!/bin/sh\ntouch {rig.scratch}/contacted\nexit 255\n")
    far = cluster("far", "f") | {"host": "localhost"}
    rig.clusters(one=cluster("one", "a", "a-node_*"), two=cluster("two", "b"), plain=cluster("plain"), far=far)
    yield
    assert not (rig.scratch / "contacted").exists()


def on(*runners):
    return {runner: {"runner": runner, "run": SHOW} for runner in runners}


def refusal(run):
    assert run.status
    assert not run.folder.exists()
    return run.stderr


def test_each_job_has_its_own_cluster_s_variables_and_label(rig):
    rig.suite(on("a", "a-node_3", "b", "f") | {"home": {"needs": ["a", "b"], "run": 'echo "${SITE-}${!TREE_*}"'}})
    run = rig.run("--only", "a*", "--only", "home")
    assert run.status == 0, run.output
    assert {name: (job["cluster"], run.log(name)) for name, job in run.jobs.items()} == {
        "a": ("one", "one\n"),
        "a-node_3": ("one", "one\n"),
        "b": ("two", "two\n"),
        "home": ("local", "\n"),
    }
    stats = json.loads((run.folder / "run_stats.json").read_text())
    assert (stats["hw-one"]["total"], stats["hw-two"]["total"]) == (2, 1)


def test_a_runner_with_no_cluster_is_refused_but_shown(rig):
    rig.suite(on("a", "bb"))
    assert re.search("needs the runner 'bb', which no cluster lists .* Did you mean 'b'", refusal(rig.run()))
    plan = json.loads(rig.run("--dry-run", "--json").stdout)
    assert [(job["runner"], job["cluster"]) for job in plan["jobs"]] == [("a", "one"), ("bb", None)]


def test_a_named_cluster_keeps_the_run(rig):
    rig.suite(on("a", "b"))
    assert "needs the runner 'b', but 'one' serves only a, a-node_*" in refusal(rig.run("--cluster", "one"))
    assert {job["cluster"] for job in rig.run("--cluster", "plain").jobs.values()} == {"plain"}


def test_a_remote_cluster_must_be_asked_for(rig):
    rig.suite(on("f"), accelerator="any")
    assert "'far', which you did not ask for. Add --no-rehearse" in refusal(rig.run())


def test_each_cluster_builds_its_own_venv(rig):
    rig.suite(on("a", "a-node_1", "b"), python={"version": "3"})
    plan = json.loads(rig.run("--dry-run", "--json").stdout)
    assert {job["name"]: (job["cluster"], *job["needs"]) for job in plan["jobs"]} == {
        "venv[@one]": ("one",),
        "venv[@two]": ("two",),
        "a": ("one", "venv[@one]"),
        "a-node_1": ("one", "venv[@one]"),
        "b": ("two", "venv[@two]"),
    }


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"from": "a"}, "cannot read what a leaves on 'one'"),
        ({"needs": "a", "run": 'ls "$FILES_A"'}, "cannot read what a leaves on 'one'"),
        ({"source": "app"}, "prepares its sources once"),
        ({"dedicated": True}, "say 'dedicated: true'"),
    ],
)
def test_what_cannot_work_there_is_refused(rig, job, message):
    rig.suite(on("a") | {"b": on("b")["b"] | job}, sources={"app": {"path": ".", "prepare": "true"}})
    assert message in refusal(rig.run())


def test_a_suite_for_any_accelerator_rehearses_unless_it_has_arguments_which_survive(rig):
    rig.suite({}, accelerator="any")
    rig.write("suites/s/suite.py", ECHO_ARGUMENTS)
    rig.suite({"tiny": {"run": "true"}}, name="s/rehearsal")
    assert rig.run().verdicts == {"tiny": "passed"}

    words = ["sweep", "--files", "a b", "c", "--o", "-1", "--only", "x"]
    run = rig.run(*words[:4], "--jobs", "1", *words[4:6], "--", *words[6:])
    assert (run.verdicts, run.log("j")) == ({"j": "exit"}, f"{words}\n")
    (rig.scratch / "go").touch()
    rerun = shlex.split(run.jobs["j"]["rerun"])
    again = rig.spawn(*rerun[:4], "--out", "again", *rerun[4:], folder=rig.path / "again").wait()
    for later in (again, rig.run("--resume", run.folder)):
        assert (later.verdicts, later.log("j")) == ({"j": "passed"}, f"{words}\n")


def test_a_running_job_cannot_be_resumed_on_another_cluster(rig):
    rig.suite({"j": {"runner": "a", "run": f"{note('began')}; sleep 60"}})
    started = rig.start()
    noted(rig, "began")
    started.process.kill()
    started.process.wait()
    rig.suite(on("b") | {"j": {"runner": "b", "run": "true"}})
    assert "may still be running on 'one'" in rig.run("--resume", started.folder).stderr
