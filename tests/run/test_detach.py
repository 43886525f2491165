import contextlib
import json
import os
import signal
from xml.etree import ElementTree

import pytest

from rigrun.execute.attempt import run_tag
from rigrun.judge.junit import summarize
from rigrun.node import processes
from rigrun.node.detached.doubts import DoubtError, passed_cases
from rigrun.node.detached.plan import blank, fill
from tests.support.clusters import AWAIT_GO, await_starts, go, named, run_id, starts
from tests.support.needs import need_python_3_8, need_shared
from tests.support.pytest_projects import write_project
from tests.support.rig import is_running, wait_for

SECRET = "s3cr3t-of-a-detached-run"
FAILING_JUNIT = """echo '<testsuite><testcase name="t"><failure/></testcase></testsuite>' >"$JOB_DIR/r.xml" """
PASSING_JUNIT = """echo '<testsuite><testcase name="t"/></testsuite>' >"$JOB_DIR/r.xml" """
SECOND_TIME = '[[ $(wc -l <"$SCRATCH/$N.began") == 2 ]]'


def detach(rig, *options, **settings):
    done = rig.run("--detach", *options, **settings)
    assert done.status == 0, done.output
    assert "no verdict yet" in done.stdout
    assert not (done.folder / "report.json").exists()
    return done.folder


def attach(rig, folder, **settings):
    return rig.invoke("attach", "--run", folder, folder=folder, **settings)


def status(rig, folder):
    done = rig.invoke("status", "--json", "--run", folder)
    assert not done.status, done.output
    found = json.loads(done.stdout)
    return found["state"], {job["name"]: job["status"] for job in found["jobs"]}


def processes_of(folder):
    return processes.find_tagged(run_tag(run_id(folder)))


def driver_of(folder):
    return next(it for it in processes_of(folder) if processes.supervised_tag(it).endswith("9999999"))


def test_a_run_goes_on_to_its_end_on_the_cluster(lab_rig):
    rig = lab_rig
    rig.cluster("cuda", python=need_python_3_8())
    jobs = {
        "build": {"run": f'echo "building $TOKEN"\n{AWAIT_GO}echo made >made', "cache": True, "secrets": ["TOKEN"]},
        "flaky": {"run": f"cat made; {SECOND_TIME}", "from": "build", "retries": 1},
        "last": {
            "run": 'cat "$TREE_FLAKY/made"; echo "$TOKEN" >"$JOB_DIR/f"',
            "needs": ["flaky"],
            "secrets": ["TOKEN"],
        },
    }
    rig.suite(named(jobs))
    folder = detach(rig, "--cluster", "cuda", env={"TOKEN": SECRET})
    await_starts(rig, "build")
    assert status(rig, folder) == ("detached", {"build": "running", "flaky": "pending", "last": "pending"})
    assert "building ***" in rig.invoke("logs", "--run", folder, "--job", "build").stdout
    assert "is detached" in rig.run("--resume", folder).stderr
    go(rig)
    wait_for(lambda: starts(rig, "last") and not processes_of(folder), 120)
    assert status(rig, folder)[0] == "awaiting attach"
    there = [file for file in rig.root("cuda").rglob("*") if file.is_file()]
    assert there
    assert not [file for file in there if SECRET.encode() in file.read_bytes()]

    done = attach(rig, folder)
    assert done.status == 0, done.output
    assert (done.jobs["flaky"]["attempts"], done.jobs["flaky"]["flaky"]) == (2, True)
    assert done.log("last") == "made\n"
    assert [len(starts(rig, name)) for name in jobs] == [1, 2, 1]
    assert not [file for file in folder.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]
    assert "flaky" in rig.invoke("history").stdout


def test_a_job_with_effects_waits_for_a_verdict_in_doubt_and_a_test_that_did_not_counts_for_nothing(rig):
    passing = {"run": PASSING_JUNIT, "junit": ["r.xml"]}
    timed = {"run": "echo took 3", "reader": {"name": "patterns", "find": {"time": r"took (\d+)"}}}
    jobs = {
        "good": passing,
        "release": {"run": "true", "needs": ["good"]},
        "liar": {"run": FAILING_JUNIT, "junit": ["r.xml"]},
        "child": passing | {"needs": ["liar"]},
        "deploy": {"run": "true", "needs": ["child"]},
        "summary": {"run": "echo $FAILED_CHILD", "after": ["child"]},
        "slow": timed | {"metrics": {"time": {"max": 2}}},
        "publish": {"run": "true", "needs": ["slow"]},
        "mends": {"run": f"if {SECOND_TIME}; then {PASSING_JUNIT}; touch good; else {FAILING_JUNIT}; fi"},
        "heir": passing | {"run": f"ls; {PASSING_JUNIT}", "from": "mends"},
    }
    jobs["mends"] |= {"junit": ["r.xml"], "retries": 1}
    suite = rig.suite(named(jobs))
    detached = rig.run("--detach")
    assert "they wait for it: publish\n" in detached.output
    wait_for(lambda: starts(rig, "release") and not processes_of(detached.folder))
    suite.unlink()  # the run is of the suite as it was
    done = attach(rig, detached.folder)
    assert done.status == 1
    passed = dict.fromkeys(["good", "release", "summary", "mends", "heir"], "passed")
    blocked = dict.fromkeys(["child", "deploy", "publish"], "blocked")
    assert done.verdicts == {"liar": "tests", "slow": "threshold", **blocked, **passed}
    assert [len(starts(rig, name)) for name in ("child", "deploy", "publish", "summary")] == [1, 0, 0, 1]
    assert (done.log("summary"), done.log("heir")) == ("1\n", "good\n")
    assert (done.jobs["child"]["attempts"], "but it ran" in done.output) == (1, True)
    assert attach(rig, detached.folder).status == 1


def test_the_driver_goes_on_from_shards_only_if_together_they_ran_all(rig):
    tests = "import os, pytest\n@pytest.mark.parametrize('n', os.environ['N'])\ndef test_a(n): assert n != 'x'"
    commands = {
        "whole": "N=abc pytest",
        "uneven": 'N=ab$(grep -c \'"shard": 1\' "$RIGRUN_PYTEST") pytest',
        "swallowed": "N=abx pytest || true",
    }
    jobs = {name: {"run": command, "pytest": {"shards": 2}} for name, command in commands.items()}
    for name in commands:
        jobs[f"after-{name}"] = {"run": f'touch "$SCRATCH/after-{name}"', "needs": [name], "pytest": False}
    write_project(rig, {"test_x.py": tests}, jobs)
    folder = detach(rig)
    wait_for(lambda: status(rig, folder)[0] == "awaiting attach", 120)
    assert [file.name for file in rig.scratch.glob("after-*")] == ["after-whole"]
    assert attach(rig, folder).status == 1
    assert [file.name for file in rig.scratch.glob("after-*")] == ["after-whole"]


def test_no_real_junit_that_the_driver_trusts_is_failed_by_the_judge():
    trusted = 0
    for file in need_shared("").rglob("*.xml"):
        with contextlib.suppress(DoubtError, ElementTree.ParseError, ValueError, LookupError):
            count, summary = passed_cases(file), summarize(file)
            if count:
                trusted += 1
                assert not any([summary.failed, summary.errored, summary.incomplete, summary.unreadable]), file
                assert count <= summary.passed, file
    assert trusted


def test_a_file_with_entities_is_a_doubt(tmp_path):
    (tmp_path / "r.xml").write_text('<!DOCTYPE t [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>')
    with pytest.raises(DoubtError):
        passed_cases(tmp_path / "r.xml")


def test_nothing_is_detached_from_inside_an_allocation(rig):
    rig.suite({"t": {"run": "true"}})
    assert "would end with the allocation" in rig.run("--detach", env={"SLURMD_NODENAME": "gpu1"}).stderr


def test_leaving_attach_ends_nothing_and_cancel_ends_all(rig):
    rig.suite(
        named(
            {
                "quick": "true",
                "slow": {"run": AWAIT_GO, "needs": ["quick"]},
                "never": {"run": "true", "needs": ["slow"]},
            }
        )
    )
    folder = detach(rig)
    [pid] = await_starts(rig, "slow")
    attached = rig.spawn("invoke", "attach", "--run", folder)
    wait_for(lambda: '"judged"' in (folder / "journal.jsonl").read_text())
    attached.process.send_signal(signal.SIGHUP)
    assert "stays detached" in attached.wait().stderr
    assert is_running(pid)
    done = rig.invoke("cancel", "--run", folder, folder=folder)
    assert done.verdicts == {"quick": "passed", "slow": "cancelled", "never": "cancelled"}
    assert not processes_of(folder)

    go(rig)
    detach(rig, "--resume", folder)
    assert attach(rig, folder).status == 0
    assert [len(starts(rig, name)) for name in ("quick", "slow", "never")] == [1, 2, 1]


def test_attach_takes_over_from_a_driver_that_was_killed(rig):
    rig.suite(named({"first": AWAIT_GO, "second": {"run": "true", "needs": ["first"]}}))
    folder = detach(rig)
    await_starts(rig, "first")
    os.kill(driver_of(folder).pid, signal.SIGKILL)
    go(rig)
    assert attach(rig, folder).verdicts == {"first": "passed", "second": "passed"}
    assert len(starts(rig, "first")) == 1


def test_fail_fast_ends_the_others_with_nobody_attached(rig):
    rig.suite(named({"slow": AWAIT_GO, "bad": "until [[ -e $SCRATCH/slow.began ]]; do sleep 0.05; done; false"}))
    folder = detach(rig, "--fail-fast", "--jobs", "2")
    wait_for(lambda: starts(rig, "slow") and not processes_of(folder))
    done = attach(rig, folder)
    assert done.verdicts == {"slow": "cancelled", "bad": "exit"}
    assert "--fail-fast, as bad" in done.jobs["slow"]["message"]


@pytest.mark.parametrize("text", ['a "b" \\ \n é \udcff', "\\u0000work x\\u0000", r"\1 \g<0>"])
def test_filling_blanks_leaves_text_as_it_is(text):
    assert fill([text, f"{blank('work', 'x')}/tree"], {blank("work", "x"): text}) == [text, f"{text}/tree"]
