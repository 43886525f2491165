import socket

from tests.support.devices import note, noted
from tests.support.repos import commit


def test_the_longest_path_goes_first_and_a_failure_blocks_only_its_dependants(rig):
    def job(name, then="true", **keys):
        return {name: {"run": f"{note('order', name)}; {then}", **keys}}

    rig.suite(job("lone") | job("a") | job("b", "false", needs="a") | job("c", needs="b") | job("d", needs="c"))
    run = rig.run("--jobs", 1)
    assert noted(rig, "order") == ["a", "b", "lone"]
    assert run.verdicts == {"lone": "passed", "a": "passed", "b": "exit", "c": "blocked", "d": "blocked"}
    assert run.status == 1
    assert run.report["totals"] == {"passed": 2, "failed": 1, "errored": 2, "skipped": 0, "flaky": 0}


def test_jobs_fill_the_limit_and_an_exclusive_one_is_alone(rig):
    enter, leave = note("events", "+$N"), note("events", "-$N")
    company = 'until (($(grep -c "+[0-9]" "$SCRATCH/events") >= 3)); do sleep 0.05; done'
    rig.suite(
        {
            "small": {"matrix": {"N": list("123456")}, "run": f"{enter}; {company}; {leave}", "timeout": "30s"},
            "alone": {"exclusive": True, "env": {"N": "x"}, "run": f"{enter}; sleep 0.3; {leave}"},
            "after": {"needs": "small", "env": {"N": "y"}, "run": f"{enter}; {leave}"},
        }
    )
    assert rig.run("--jobs", 3).status == 0
    events = noted(rig, "events")
    running = [sum(1 if event[0] == "+" else -1 for event in events[: at + 1]) for at in range(len(events))]
    assert max(running) == 3
    assert running[events.index("+x")] == 1
    assert events[events.index("+x") + 1] == "-x"


def test_a_job_sees_only_what_is_documented_in_the_documented_order(rig):
    rig.clusters(local={"env": dict.fromkeys("BCD", "cluster"), "pass_env": ["SITE_*"]})
    job = {"env": dict.fromkeys("CD", "job"), "matrix": {"D": ["$(matrix)"]}, "run": "env"}
    rig.suite({"j": job}, env=dict.fromkeys("ABCD", "suite"))
    run = rig.run(env={"STRAY": "1", "SITE_X": "1", "PYTHONPATH": "/nowhere", "TZ": "UTC"})
    seen = dict(line.partition("=")[::2] for line in run.log("j[$(matrix)]").splitlines())
    assert [seen[name] for name in "ABCD"] == ["suite", "cluster", "job", "$(matrix)"]
    assert {"SITE_X", "TZ"} <= set(seen)
    assert not {"STRAY", "PYTHONPATH", "RIGRUN_CACHE"} & set(seen)


def test_the_folder_and_its_provenance(rig):
    pin = commit(rig.path / "app", {"file": "text"})
    jobs = {"j": {"source": "app", "run": "cat file"}, "other": {"run": "false"}}
    rig.suite(jobs, sources={"app": {"url": str(rig.path / "app"), "commit": pin}})
    run = rig.run("--only", "j")
    assert run.status == 0
    assert run.folder.stat().st_mode & 0o777 == 0o700
    assert {"junit.xml", "report.md", "report.html", "run_stats.json"} <= {file.name for file in run.folder.iterdir()}
    (about,) = run.report["runs"]
    assert about["selection"]["only"] == ["j"]
    assert [source["commit"] for source in about["provenance"]["sources"]] == [pin]
    assert [host["host"] for host in about["provenance"]["hosts"]] == [socket.gethostname()]
    assert about["started"] <= run.jobs["j"]["started"] <= about["ended"]
    again = rig.run("--out", run.folder)
    assert again.status
    assert "--resume" in again.output
    assert run.report["runs"] == [about]


def test_finish_runs_after_failures_and_its_own_failure_counts(rig):
    rig.suite({"good": {"run": "true"}, "bad": {"run": "false"}})
    rig.write(
        "suites/s/suite.py",
        """
        def finish(folder, run, jobs):
            (folder / "summary.csv").write_text(",".join(job.status for job in jobs))
            assert len(jobs) == 2, "too few"
        """,
    )
    assert (rig.run().folder / "summary.csv").read_text() == "passed,failed"
    run = rig.run("--only", "good")
    assert run.status == 1
    assert not run.report["ok"]
    assert "too few" in run.jobs["finish"]["message"]
