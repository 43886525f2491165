"""What one job writes never changes what another job is given."""

from tests.support.devices import note, noted, release, until
from tests.support.repos import commit


def test_sources_and_the_suites_files_are_private_copies(rig):
    rig.write("suites/s/state", "broken\n")
    source = {"url": "../../app", "commit": commit(rig.path / "app", {"state": "broken\n"})}
    patch = 'sed -i s/broken/fixed/ "$SOURCE_APP/state" "$SUITE_DIR/state"; grep fixed "$SOURCE_APP/state"'
    sees = 'cat state "$SOURCE_APP/state" "$SUITE_DIR/state"'
    jobs = {
        "patch": {"uses": "app", "run": patch},
        "sees": {"source": "app", "uses": "app", "needs": "patch", "run": sees},
    }
    rig.suite(jobs, sources={"app": source})
    run = rig.run()
    assert (run.status, run.log("sees")) == (0, "broken\n" * 3)
    assert {file.read_text() for file in rig.cache.glob("trees/*/state")} == {"broken\n"}


def test_a_write_into_another_jobs_tree_fails_and_nobody_passes_on_it(rig):
    writes = f'[[ -e $SCRATCH/behave ]] || {{ {until("reading")}; echo bad >"$TREE_BUILD/lib"; }}; touch $SCRATCH/wrote'
    jobs = {
        "build": {"cache": True, "run": "echo good >lib"},
        "writes": {"needs": "build", "retries": 1, "run": writes},
        "beside": {"from": "build", "run": f"touch $SCRATCH/reading; {until('wrote')}"},
        "waits": {"run": until("wrote")},
        "later": {"from": "build", "needs": "waits", "run": "cat lib"},
        "made": {"run": 'echo 1 >"$JOB_DIR/f"'},
        "removes": {"needs": "made", "run": 'rm "$FILES_MADE/f"'},
    }
    rig.suite(jobs)
    run = rig.run("--jobs", 4)
    red = {"writes": "wrote-to-input", "beside": "blocked", "later": "blocked", "removes": "wrote-to-input"}
    assert run.verdicts == dict.fromkeys(jobs, "passed") | red
    assert "$TREE_BUILD/lib changed while this job ran" in run.jobs["writes"]["message"]
    assert run.jobs["writes"]["attempts"] == 1
    release(rig, "behave")
    again = rig.run("--only", "later")
    assert (again.log("later"), again.jobs["build"]["cached"]) == ("good\n", False)


def test_a_link_into_a_tree_that_was_given_comes_back_as_a_copy_but_is_no_result(rig):
    links = 'ln -s "$TREE_TRAIN/r.xml" "$SUITE_DIR/made" "$JOB_DIR"; echo new >"$SUITE_DIR/made"'
    jobs = {"train": {"run": """echo '<testsuite><testcase name="t"/></testsuite>' >r.xml"""}}
    jobs["keeps"] = {"needs": "train", "run": links}
    rig.suite(jobs | {"claims": jobs["keeps"] | {"junit": "r.xml"}})
    run = rig.run()
    assert run.verdicts == {"train": "passed", "keeps": "passed", "claims": "no-results"}
    assert [file.read_text()[:4] for file in sorted(run.files("keeps").iterdir())] == ["new\n", "<tes"]


def test_a_passed_tree_goes_once_nothing_needs_it(rig):
    jobs = {
        "lib": {"run": f"echo 42 >value; {note('trees', '$PWD')}"},
        "app": {"needs": "lib", "run": f'ln -s "$TREE_LIB/value" link; {note("trees", "$PWD")}'},
        "test": {"from": "app", "run": f"grep 42 link; {note('trees', '$PWD')}"},
        "fails": {"needs": "test", "run": f"touch evidence; {note('trees', '$PWD')}; false"},
    }
    rig.suite(jobs)
    assert rig.run().verdicts == dict.fromkeys(jobs, "passed") | {"fails": "exit"}
    # The job that failed was given the tree of `test`, whose link leads to that of `lib`.
    assert [(rig.path / tree).exists() for tree in noted(rig, "trees")] == [True, False, True, True]
    assert list(rig.cache.glob("runs/*/work/s/fails/tree/evidence"))


def test_bytecode_from_a_shared_tree_does_not_outlive_its_relocation(rig):
    show = "python3 -I -c \"import os, sys; sys.path[0:0] = ['$IN']; import place; print(place.PATH == os.getcwd())\""
    jobs = {
        "build": {"run": "echo \"PATH = '$PWD'\" >place.py"},
        "imports": {"needs": "build", "run": f"IN=$TREE_BUILD; {show}; ls $IN/__pycache__/*.pyc >/dev/null"},
        "copy": {"from": "build", "needs": "imports", "run": f"IN=$PWD; {show}; echo $UV_LINK_MODE"},
    }
    rig.suite(jobs)
    run = rig.run()
    assert (run.status, run.log("imports"), run.log("copy")) == (0, "False\n", "True\ncopy\n"), run.output
