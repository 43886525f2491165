import pytest

from tests.support.repos import commit


@pytest.fixture(autouse=True)
def cache_with_spaces(rig):
    rig.env["RIGRUN_CACHE"] = str(rig.path / "my [own] cache")


def test_a_build_is_reused_until_an_input_changes(rig):
    def is_cached(pin, flag="-O2", token="first-secret"):
        build = {"source": "app", "cache": True, "secrets": "TOKEN", "ports": "PORT", "env": {"FLAG": flag}}
        jobs = {
            "build": build | {"run": 'cat a "$SUITE_DIR/b" >made; cp made "$JOB_DIR"'},
            "test": {"from": "build", "run": 'cmp made "$FILES_BUILD/made"; cat made; echo spoiled >>made'},
        }
        rig.suite(jobs, sources={"app": {"url": "../../app", "commit": pin}})
        outcome = rig.run(env={"TOKEN": token})
        assert outcome.status == 0, outcome.output
        assert outcome.log("test") == (rig.path / "app/a").read_text() + (rig.path / "suites/s/b").read_text()
        assert not outcome.jobs["test"]["cached"]
        return outcome.jobs["build"]["cached"]

    rig.write("suites/s/b", "b")
    pin = commit(rig.path / "app", {"a": "a"})
    assert not is_cached(pin)
    assert is_cached(pin, token="second-secret")
    assert not is_cached(pin, "-O3")
    rig.write("suites/s/b", "edited")
    assert not is_cached(pin)
    assert not is_cached(commit(rig.path / "app", {"a": "edited"}))


def test_a_failed_build_starts_again_from_a_clean_tree(rig):
    rig.suite({"build": {"cache": True, "run": 'test ! -e half; touch half; test -e "$SCRATCH/fixed"'}})
    assert rig.run().verdicts == {"build": "exit"}
    (rig.scratch / "fixed").touch()
    outcome = rig.run()
    assert outcome.verdicts == {"build": "passed"}
    assert not outcome.jobs["build"]["cached"]


def test_a_build_stays_where_it_was_made_and_follows_its_needs_and_toolchain(rig):
    def rebuilt(flag, toolchain):
        rig.clusters(local={"toolchain": f"echo {toolchain}"})
        rig.suite(
            {
                "lib": {"cache": True, "env": {"FLAG": flag}, "run": "pwd >where"},
                "app": {"cache": True, "needs": "lib", "run": 'test "$(cat "$TREE_LIB/where")" = "$TREE_LIB"'},
            }
        )
        outcome = rig.run()
        assert outcome.status == 0, outcome.output
        return [name for name, job in outcome.jobs.items() if not job["cached"]]

    both = ["lib", "app"]
    assert [rebuilt("a", "12"), rebuilt("a", "12"), rebuilt("b", "12"), rebuilt("b", "13")] == [both, [], both, both]


def test_a_build_from_an_uncached_job_goes_by_what_that_made(rig):
    rig.suite(
        {
            "fetch": {"run": 'mkdir deep; cp "$SCRATCH/latest" deep/.input'},
            "build": {"from": "fetch", "cache": True, "run": "cp deep/.input built"},
            "package": {"from": "build", "cache": True, "run": "cp built packed"},
            "reading": {"needs": "fetch", "cache": True, "run": 'cp "$TREE_FETCH/deep/.input" read'},
            "test": {"from": "package", "needs": "reading", "run": 'cat packed "$TREE_READING/read"'},
        }
    )
    for latest, is_reused in (("a", False), ("a", True), ("b", False), ("a", True)):
        (rig.scratch / "latest").write_text(latest)
        outcome = rig.run()
        assert outcome.log("test") == latest * 2
        assert [outcome.jobs[name]["cached"] for name in ("build", "package", "reading")] == [is_reused] * 3


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ({"devices": 1}, True),
        ({"tools": "sed"}, True),
        ({"paths": "SCRATCH"}, True),
        ({"slurm": {"flags": ["--constraint=arm"]}}, True),
        ({"cleanup": "true"}, True),
        ({"timeout": "1h", "silence": "1h", "retries": 2, "exclusive": True}, False),
    ],
)
def test_every_key_counts_unless_it_is_marked(rig, change, counts):
    rig.clusters(local={"devices": 1})
    for keys in ({}, change):
        rig.suite({"build": {"cache": True, "run": "true", **keys}})
        outcome = rig.run()
    assert outcome.jobs["build"]["cached"] != counts


def test_what_the_sites_setup_loads_counts_unless_it_differs_each_time(rig):
    rig.clusters(local={"setup": f"export SDK=$(cat {rig.scratch}/default) NOW=$(date +%N)"})
    rig.suite({"j": {"cache": True, "run": "true"}})
    for version, is_reused in (("1", False), ("1", True), ("2", False)):
        rig.write("scratch/default", version)
        assert rig.run().jobs["j"]["cached"] == is_reused


def test_whatever_a_build_is_given_is_in_its_key(rig):
    rig.write("suites/s/build.sh", 'cp "$FILES_MADE/v" out\n')
    jobs = {
        "made": {"run": 'cp "$SCRATCH/input" "$JOB_DIR/v"'},
        "files": {"needs": "made", "cache": True, "run": 'bash "$SUITE_DIR/build.sh"'},
        "paths": {"paths": "WEIGHTS", "cache": True, "run": "true"},
        "tools": {"tools": "compiler", "cache": True, "run": "true"},
    }
    rig.suite(jobs, env={"WEIGHTS": str(rig.scratch / "weights")})
    for version, is_reused in (("1", False), (None, True), ("2", False)):
        for file in ("scratch/input", "scratch/weights/deep/shard", "bin/compiler") if version else ():
            rig.write(file, f"#!/bin/sh\necho {version}\n")
        outcome = rig.run()
        assert [outcome.jobs[name]["cached"] for name in ("files", "paths", "tools")] == [is_reused] * 3
    assert not rig.run("--only", "tools", env={"LD_LIBRARY_PATH": "/another/sdk"}).jobs["tools"]["cached"]
