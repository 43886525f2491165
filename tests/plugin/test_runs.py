"""Suites with `pytest`, run as a user does."""

import signal
import sqlite3

from rigrun.judge.junit import summarize
from tests.support.devices import SAMPLED, install_devices, noted
from tests.support.pytest_projects import take_names, take_starts, write_project
from tests.support.rig import is_running, wait_for

BAD_TESTS = """
    import ctypes, os, sys, time, pytest, torch

    def test_first(): pass
    def test_crash():
        print("last words", file=sys.stderr)
        ctypes.string_at(0)
    def test_second(): torch.cuda.synchronize()
    def test_poison(): torch.cuda.is_poisoned = True
    def test_third(): torch.cuda.synchronize()
    def test_hang():
        os.system("setsid sleep 300 & printf $! >child")
        time.sleep(300)
    def test_fourth():
        stat = f"/proc/{open('child').read()}/stat"
        assert not os.path.exists(stat) or ") Z " in open(stat).read()
    def test_exit(): os._exit(0)
    def test_skip(): pytest.skip("not here")
"""
BAD = {f"test_a.test_{name}" for name in ("crash", "poison", "hang", "exit")}


def lines_of(run, test):
    return "\n".join(next(it["lines"] for it in run.report["failures"] if it["tests"][0]["name"].endswith(test)))


def test_one_bad_test_costs_one_test_alone_and_beside_xdist(rig):
    commands = {
        "alone": "PYTHONPATH=. pytest --junitxml=$JOB_DIR/r.xml || true",
        "xdist": "python -m pytest -p xdist.plugin -n1 --dist loadfile --basetemp=tmp",
    }
    jobs = {name: {"run": run, "pytest": {"test_timeout": "2s"}} for name, run in commands.items()}
    jobs["alone"]["junit"] = "r.xml"
    write_project(rig, {"test_a.py": BAD_TESTS}, jobs)
    run = rig.run()
    assert run.verdicts == dict.fromkeys(jobs, "tests"), run.output
    starts = take_starts(rig)
    for name, job in run.jobs.items():
        assert (set(job["failed_tests"]), job["tests"]) == (BAD, 8), run.log(name)
        own = [(test, pid) for test, folder, pid in starts if folder == name]
        assert (len(own), len(dict(own)), len(set(dict(own).values()))) == (9, 9, 5)
    assert "last words\nFatal Python error" in (run.folder / run.jobs["alone"]["junit"][0]).read_text()
    assert summarize(run.files("alone") / "r.xml").failed == 4
    assert "in test_crash" in lines_of(run, "test_crash")
    assert "in test_hang" in lines_of(run, "test_hang")
    assert "test_timeout of 2 s" in run.output


def test_what_would_be_a_false_green_is_red(rig):
    files = {
        "test_ok.py": "def test_a(): pass\ndef test_b(): pass\n",
        "test_quits.py": "import pytest\ndef test_a(): pytest.exit('enough', 0)\ndef test_b(): pass\n",
        "test_skips.py": "import pytest\ndef test_a(): pytest.skip()\n",
        "test_broken.py": "import nothing_like_it\n",
        "test_random.py": "import os, pytest\n@pytest.mark.parametrize('n', [os.getpid(), 0])\ndef test_a(n): pass\n",
    }
    jobs = {
        "none": {"run": "true"},
        "quits": {"run": "pytest test_quits.py"},
        "skips": {"run": "pytest test_skips.py", "pytest": {"shards": 2}},
        "broken": {"run": "pytest --continue-on-collection-errors test_broken.py test_ok.py || true"},
        "unusable": {"run": "pytest --no-such-option || pytest test_ok.py"},
        "random": {"run": "pytest test_random.py", "pytest": {"shards": 2}},
        "after": {"run": "true", "needs": "random", "pytest": False},
    }
    write_project(rig, files, jobs)
    run = rig.run()
    red = {name.partition("[")[0]: verdict for name, verdict in run.verdicts.items() if verdict != "passed"}
    assert red == {"none": "no-results", "skips": "no-results", "after": "blocked"} | dict.fromkeys(
        ["quits", "broken", "unusable", "random"], "incomplete"
    )
    assert "1 of the 2 collected tests never ran: test_quits.py::test_b" in run.jobs["quits"]["message"]
    assert "collected different tests" in run.output


def test_a_script_may_call_pytest_often_and_a_test_may_start_its_own(rig):
    nested = """
        import subprocess, sys, pytest
        def test_outer():
            assert subprocess.run([sys.executable, "-m", "pytest", "--noconftest", "inner.py"]).returncode == 1
            assert pytest.main(["--noconftest", "inner.py"]) == 1
    """
    script = """
        import pytest
        pytest.main(["--collect-only"])
        print("statuses", [int(pytest.main([file])) for file in ("test_crash.py", "test_nested.py")])
    """
    files = {
        "inner.py": "def test_a(): assert False\n",
        "test_nested.py": nested,
        "test_crash.py": "import os\ndef test_a(): os.abort()\ndef test_b(): pass\n",
        "script.py": script,
    }
    write_project(rig, files, {"test": {"run": "python script.py"}})
    run = rig.run()
    assert (list(run.jobs["test"]["failed_tests"]), run.jobs["test"]["tests"]) == (["test_crash.test_a"], 3)
    assert run.log("test").count("statuses [1, 0]") == 1


def test_shards_fill_the_devices_and_history_knows_the_whole_job(rig):
    tests = """
        import os, time, pytest
        @pytest.mark.parametrize("n", range(int(os.environ["TESTS"])))
        def test_n(n): time.sleep(n == 0)
    """
    rig.clusters(box={"devices": 2})

    def run_with(count, *words):
        jobs = {"test": {"pytest": {"shards": "auto"}, "devices": 1}}
        write_project(rig, {"test_a.py": tests}, jobs, env={"TESTS": count}, notify='echo "news: $CHANGED."')
        run, starts = rig.run("--cluster", "box", *words), take_starts(rig)
        assert len({name for name, _, _ in starts}) == len(starts)
        return run, sorted(job["tests"] for job in run.jobs.values())

    first, sizes = run_with(6)
    assert (first.verdicts, sizes) == ({"test[1/2]": "passed", "test[2/2]": "passed"}, [3, 3]), first.output
    assert first.jobs["test[1/2]"]["rerun"].endswith("--only test")
    partial, sizes = run_with(6, "-k", "3")
    assert (partial.status, sizes, partial.report["totals"]["passed"]) == (0, [0, 1], 1)
    assert partial.report["selection"]["partial"]
    assert "partial run" in (partial.folder / "report.md").read_text()
    fewer, sizes = run_with(4)
    assert sizes == [1, 3]  # the long one has a shard to itself
    assert sorted(fewer.verdicts.values()) == ["passed", "tests-vanished"]
    assert "4 of the 6 tests" in fewer.output
    assert "news: red s/test." in fewer.output
    assert (
        "s/test on box: tests-run from 6 to 4"
        in rig.invoke("accept", "--run", fewer.folder, "--reason", "meant").output
    )
    with sqlite3.connect(rig.cache / "history.sqlite") as history:
        assert history.execute("SELECT name FROM results JOIN jobs ON id = job").fetchall() == [("test",)] * 2


def test_retries_and_later_runs_go_for_the_failed_tests(rig):
    tests = """
        import os
        def test_good(): pass
        def test_flaky():
            assert os.path.exists(mark := os.environ["SCRATCH"] + "/flaked") or os.mkdir(mark)
        def test_bad(): assert os.path.exists(os.environ["SCRATCH"] + "/fixed")
    """
    files = {"test_a.py": tests, "test_b.py": "def test_other(): pass\n", "test_c.py": "def test_late(): pass\n"}
    jobs = {
        "test": {"run": "pytest test_a.py; pytest test_c.py", "retries": 1},
        "other": {"run": "pytest test_b.py", "timeout": "9h"},
    }
    write_project(rig, files, jobs)
    assert "nothing to run" in rig.run("--last-failed").output
    first = rig.run("--only", "test")
    assert take_names(rig) == ["test_good", "test_flaky", "test_bad", "test_flaky", "test_bad"]
    job = first.jobs["test"]
    assert (job["tests"], list(job["failed_tests"]), job["flaky_tests"]) == (
        3,
        ["test_a.test_bad"],
        ["test_a.test_flaky"],
    )

    jobs["test"]["retries"] = 0
    write_project(rig, files, jobs)
    fast = rig.run("--fail-fast", "--jobs", "1")
    assert take_names(rig) == ["test_bad"]
    assert (fast.verdicts, fast.report["selection"]["partial"]) == ({"test": "incomplete", "other": "cancelled"}, True)

    (rig.scratch / "fixed").touch()
    last = rig.run("--last-failed")
    assert (last.status, last.verdicts, take_names(rig)) == (0, {"test": "passed"}, ["test_bad"]), last.output
    assert "nothing to run" in rig.run("--last-failed").output


def test_a_retry_does_not_clear_what_only_all_tests_show(rig):
    leak = """
        import pytest
        @pytest.fixture(scope="module")
        def held():
            yield (left := [])
            assert not left
        def test_a(held): held.append(1)
        def test_b(held): pass
    """
    gated = """
        import os
        def test_a(request): request.config.has_leaked = True
        def test_b(): assert os.path.exists(mark := os.environ["SCRATCH"] + "/flaked") or os.mkdir(mark)
    """
    gate = "def pytest_sessionfinish(session): session.exitstatus |= hasattr(session.config, 'has_leaked')"
    shuffled = """
        import os, pytest
        kinds = sorted([int, str], key=str, reverse=os.environ["JOB_DIR"].endswith("2/files"))
        @pytest.mark.parametrize("kind", [(kind,) for kind in kinds])
        def test_kind(kind): assert kind != (str,)
    """
    files = {"leak/test_a.py": leak, "gate/test_b.py": gated, "gate/conftest.py": gate, "set/test_c.py": shuffled}
    write_project(rig, files, {name: {"run": f"pytest {name}", "retries": 1} for name in ("leak", "gate", "set")})
    assert rig.run().verdicts == {"leak": "tests", "gate": "exit", "set": "tests"}
    assert rig.run("--last-failed", "--only", "leak").verdicts == {"leak": "tests"}


def test_a_retry_repeats_all_that_coverage_or_a_plug_in_judges_together(rig):
    tests = """
        import os
        def test_a(request):
            request.config.has_leaked = True
        def test_b(): assert os.path.exists(mark := os.environ["SCRATCH"] + os.environ["MARK"]) or os.mkdir(mark)
    """
    gate = "def pytest_sessionfinish(session): session.exitstatus |= hasattr(session.config, 'has_leaked')"
    jobs = {
        "plug-in": {"run": "MARK=/a python -m pytest -p gate", "retries": 1},
        "coverage": {"run": "MARK=/b coverage run --include=test_a.py -m pytest; coverage report --fail-under=100"},
    }
    write_project(rig, {"test_a.py": tests, "gate.py": gate}, {name: it | {"retries": 1} for name, it in jobs.items()})
    assert rig.run().verdicts == {"plug-in": "exit", "coverage": "passed"}


def test_tests_that_pytest_dependency_chains_stay_in_one_shard(rig):
    tests = """
        import os, pytest
        @pytest.mark.dependency()
        @pytest.mark.parametrize("step", range(6))
        def test_chain(step): open(f"{os.environ['SCRATCH']}/{os.getpid()}.shard", "w").close()
        def test_other(): pass
    """
    write_project(rig, {"test_a.py": tests}, {"test": {"pytest": {"shards": 2}}})
    assert (rig.run().status, len(list(rig.scratch.glob("*.shard")))) == (0, 1)


def test_last_failed_is_red_if_such_a_test_is_gone(rig):
    write_project(rig, {"test_a.py": "def test_a(): assert 0\ndef test_b(): assert 0\n"}, {"test": {}})
    rig.run()
    rig.write("app/test_a.py", "def test_a(): pass\ndef test_renamed(): assert 0\n")
    assert "test_b failed last time, but is gone" in rig.run("--last-failed").jobs["test"]["message"]
    assert list(rig.run("--last-failed").jobs["test"]["failed_tests"]) == ["test_a.test_renamed"]


def test_a_skip_clears_no_failure(rig):
    tests = "import os, pytest\ndef test_a(): pass\n"
    tests += "def test_b(): assert os.path.exists(os.environ['SCRATCH'] + '/gone') and pytest.skip('no device')\n"
    write_project(rig, {"test_a.py": tests, "Makefile": "all:\n\tpytest"}, {"test": {"run": "make"}})
    first = rig.run()
    assert first.verdicts == {"test": "tests"}
    (rig.scratch / "gone").touch()
    for options in (["--last-failed"], ["--resume", first.folder], ["--resume", first.folder]):
        assert rig.run(*options).verdicts == {"test": "incomplete"}
    assert rig.run().verdicts == {"test": "passed"}


def test_words_narrow_each_jobs_own_paths_and_must_choose_something(rig):
    files = {f"{name}/test_{name}.py": f"def test_{name}1(): pass\ndef test_{name}2(): pass\n" for name in "ab"}
    jobs = {name: {"run": f"pytest {name}"} for name in "ab"} | {"bench": {"run": "false", "pytest": False}}
    write_project(rig, files, jobs)
    run = rig.run("a/test_a.py::test_a2")
    assert (run.status, set(run.jobs), take_names(rig)) == (0, {"a", "b"}, ["test_a2"]), run.output
    stray = rig.run("a", "c/test_c.py")
    assert (stray.status, "c/test_c.py lies outside" in stray.output) == (1, True)
    assert "Did you mean '--cluster'" in rig.run("--clster", "box").output
    assert sorted(rig.run("-k", "nothing").verdicts.values()) == ["no-results", "passed"]


def test_a_quarantined_failure_neither_ends_a_fail_fast_run_nor_fails_its_shard(rig):
    rig.write("ci/quarantine.yaml", "- {test: 'test_a.py::test_known', reason: It is known, until: 2999-01-01}")
    jobs = {"one": {}, "two": {"pytest": {"shards": 2}}, "bad": {"pytest": {"shards": 2}, "run": "pytest -k known"}}
    jobs["bad"]["needs"] = ["one", "two"]
    write_project(rig, {"test_a.py": "def test_known(): assert False\ndef test_b(): pass\n"}, jobs)
    run = rig.run("--fail-fast")
    assert sorted(run.verdicts.values()) == [*["passed"] * 4, "tests"], run.output
    assert "only quarantined tests ran" in run.output


def test_the_whole_job_must_touch_a_device(rig):
    install_devices(rig, "cuda", 2)
    on_cpu = {"devices": 1, "pytest": {"shards": 2}, "run": f"{SAMPLED}; pytest"}
    write_project(rig, {"test_a.py": "def test_a(): pass\n"}, {"test": on_cpu}, accelerator="cuda")
    assert sorted(rig.run().verdicts.values()) == ["device-unused", "passed"]


def test_an_interrupted_run_keeps_its_results_so_far_and_leaves_no_process(rig):
    tests = "import time\ndef test_a(): pass\ndef test_b(): time.sleep(300)\ndef test_c(): pass\n"
    write_project(rig, {"test_a.py": tests}, {"test": {}})
    started = rig.start()
    pid = noted(rig, "ran", 2)[1].split()[-1]
    wait_for(lambda: [file.read_text() for file in started.folder.glob("jobs/**/test-count")] == ["1 0 3"])
    started.process.send_signal(signal.SIGINT)
    run = started.wait()
    assert (run.verdicts, run.report["totals"]["passed"]) == ({"test": "cancelled"}, 1)
    assert (take_names(rig), is_running(pid)) == (["test_a", "test_b"], False)
