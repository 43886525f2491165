"""The gate, through the commands that users type."""

import contextlib
import sqlite3

import pytest
import rich

from rigrun.console.live import LiveProgress
from rigrun.history.accepted import accepted_file
from rigrun.history.baselines import load_baselines
from rigrun.history.overview import overview
from rigrun.history.store import history_file
from rigrun.load.suite import JobSpec
from rigrun.plan.job import Job
from tests.history.past import STEADY, add, add_speeds, attempts, benchmark, result, will_report
from tests.support.repos import commit
from tests.support.rig import wait_for

WAIT_ON_SECOND = "[[ $attempt != 2 ]] || until [[ -e $SCRATCH/go ]]; do sleep 0.05; done"


def trend():
    (only,) = overview((), (), 0).trends
    return only


def test_a_metric_is_gated_once_it_has_eight_runs(rig):
    add_speeds(STEADY[:7])
    benchmark(rig, 100)
    eighth = rig.run()
    assert (eighth.status, attempts(rig)) == (0, 1)
    for text in (eighth.output, (eighth.folder / "report.md").read_text()):
        assert "1 metric not gated yet, which takes 8 earlier runs: speed of bench has 7." in text
    will_report(rig, 80)
    ninth = rig.run()
    assert (ninth.status, ninth.verdicts, attempts(rig)) == (1, {"bench": "regression"}, 3)
    assert "speed is 80, 80, 80: -20.0% from its level of 100" in ninth.output
    assert "not gated" not in ninth.output
    assert (trend().state, trend().level) == ("regressed", 100)
    will_report(rig, 100)
    lucky = rig.run()
    assert (lucky.verdicts, lucky.jobs["bench"]["mark"], attempts(rig)) == ({"bench": "regression"}, "known", 1)
    assert f"the same code regressed in run {ninth.report['runs'][0]['id']}" in lucky.output


def test_an_edit_to_a_folder_outside_git_teaches_only_once_a_level_is_accepted_or_in_ci(rig):
    def teaches(version, speed):
        rig.write("app/version", version)
        will_report(rig, speed)
        return not rig.run().report["runs"][0]["provenance"]["off_mainline"]

    add_speeds(STEADY[:7])
    benchmark(rig, 100)
    run = 'echo "{\\"speed\\": $(cat "$SCRATCH/speeds")}" >"$JOB_DIR/metrics.json"'
    job = {"source": "app", "run": run, "reader": "json", "metrics": {"speed": {"better": "higher"}}}
    rig.suite({"bench": job}, sources={"app": {"path": str(rig.path / "app")}})
    assert [teaches("pin", 100), teaches("experiment", 150), teaches("pin", 100)] == [True, False, True]
    rig.write("app/version", "slower")
    will_report(rig, 80)
    slower = rig.run()
    assert "app is outside git, and has changed" in slower.output
    assert rig.invoke("accept", "--reason", "r", "--run", slower.folder).status == 0
    assert [teaches("next", 80), teaches("slower", 80)] == [False, True]
    (rig.path / "app").rename(rig.path / "moved")
    rig.write("moved/version", "next")
    rig.suite({"bench": job}, sources={"app": {"path": str(rig.path / "moved")}})
    assert not teaches("next", 80)
    rig.env["CI"] = "true"
    assert teaches("next", 80)


def test_tests_that_vanish_fail_their_job_until_that_is_accepted(rig):
    write = '{ echo "<testsuite>"; cat "$SCRATCH/cases"; echo "</testsuite>"; } >"$JOB_DIR/r.xml"'
    rig.suite({"unit": {"run": write, "junit": "r.xml"}})
    rig.write("scratch/cases", "<testcase name='t'/>" * 20)
    assert rig.run().status == 0
    rig.write("scratch/cases", "<testcase name='t'/>" * 3 + "<testcase name='t'><skipped/></testcase>" * 17)
    fewer = rig.run()
    assert (fewer.status, fewer.verdicts) == (1, {"unit": "tests-vanished"})
    assert "it ran 3 of the 20 tests" in (fewer.folder / "report.md").read_text()
    assert "tests-run from 20 to 3" in rig.invoke("accept", "--reason", "They moved").stdout
    assert rig.run("--resume", fewer.folder).status == 0


def test_confirming_is_neither_a_flake_nor_a_retry(rig):
    add_speeds(STEADY)
    benchmark(rig, 80, 80, 100, devices=2)
    cleared = rig.run()
    job = cleared.jobs["bench"]
    assert (cleared.status, job["flaky"], cleared.report["totals"]["flaky"]) == (0, False, 0)
    assert job["checks"]["speed"]["samples"] == [80, 80, 100]
    assert job["device_seconds"] > 2 * job["seconds"]
    benchmark(rig, 80, before="[[ $attempt != 2 ]]", retries=1)
    assert (rig.run().verdicts, attempts(rig)) == ({"bench": "regression"}, 4)


def test_confirming_gives_failed_tests_no_second_chance_nor_do_they_hide_a_regression(rig):
    add_speeds(STEADY)
    before = """[[ $attempt != 1 ]] || failure='<failure/>'
        echo "<testsuite><testcase name='t'>${failure-}</testcase></testsuite>" >"$JOB_DIR/r.xml" """
    benchmark(rig, 80, 100, before=before, junit="r.xml")
    assert (rig.run().verdicts, attempts(rig)) == ({"bench": "tests"}, 2)
    will_report(rig, 80)
    assert rig.run().verdicts == {"bench": "regression"}


def test_an_acceptance_travels_in_the_project_s_files(rig):
    add_speeds(STEADY)
    benchmark(rig, 80)
    assert rig.run().jobs["bench"]["mark"] == "new"
    assert "--reason" in rig.invoke("accept").stderr
    assert "Did you mean 'speed'" in rig.invoke("accept", "--reason", "r", "--metric", "sped").stderr
    accepted = rig.invoke("accept", "--reason", "The fix: costs 20% #1")
    assert "speed from 100 to 80 (-20.0%)" in accepted.stdout
    assert (trend().state, trend().level, trend().accepted) == ("gated", 80, "The fix: costs 20% #1")
    history_file().unlink()
    add_speeds(STEADY)
    assert rig.run().status == 0
    will_report(rig, 70)
    worse = rig.run()
    assert worse.verdicts == {"bench": "regression"}
    assert "Did you mean 's'" in rig.invoke("accept", "--reason", "r", "--run", worse.folder, "--suite", "S").stderr
    assert rig.invoke("accept", "--reason", "again", "--run", worse.folder).status == 0
    assert trend().level == 70


def test_acceptances_belong_to_the_project_from_any_of_its_folders(rig, monkeypatch):
    benchmark(rig, 80)
    monkeypatch.delenv("RIGRUN_ACCEPTED")
    monkeypatch.chdir(rig.path / "suites/s")
    assert accepted_file() == rig.path / "ci/accepted.yaml"


@pytest.mark.parametrize("origin", ["working-tree", "pull-request", "ref"])
def test_only_pins_and_branches_make_a_baseline(origin):
    add_speeds(STEADY, origin="branch")
    add_speeds([200] * 10, origin=origin)
    assert trend().values == STEADY


def test_a_commit_is_gated_and_counts_only_if_ci_says_that_it_is_a_tip(rig):
    add_speeds(STEADY)
    benchmark(rig, 99)
    pin, tip = commit(rig.path / "app"), commit(rig.path / "app")
    suite = rig.path / "suites/s/suite.yaml"
    sources = f"sources: {{app: {{url: {rig.path / 'app'}, commit: {pin}}}}}\n"
    suite.write_text(sources + suite.read_text() + "    source: app\n")
    aside = rig.run("--source", f"app=@{tip}")
    assert aside.jobs["bench"]["checks"]["speed"]["level"] == 100
    assert f"History learns no baseline from this run of s, as app is {tip}" in aside.output
    assert aside.stdout.count(f"Source app: {tip}") == 2
    assert trend().values == STEADY
    push = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main", "GITHUB_SHA": tip}
    assert rig.run("--source", f"app=@{tip}", env=push).status == 0
    assert trend().values == [*STEADY, 99]
    assert rig.run(env={"GITHUB_EVENT_NAME": "pull_request"}).status == 0
    assert trend().values == [*STEADY, 99]


def test_a_rehearsal_is_not_gated_and_keeps_to_itself(rig):
    for speed in STEADY:
        add(result(metrics={"speed": speed}, hardware="cpu", rehearsal=True), rehearsal=True)
    benchmark(rig, 50)
    rig.write("suites/s/rehearsal/suite.yaml", (rig.path / "suites/s/suite.yaml").read_text())
    assert (rig.run("--rehearse").status, attempts(rig)) == (0, 1)
    assert (trend().hardware, trend().state, trend().values[-1]) == ("cpu (rehearsal)", "not gated", 50)


def killed_while_confirming(rig):
    add_speeds(STEADY)
    benchmark(rig, 80, before=WAIT_ON_SECOND, retries=1)
    started = rig.start()
    wait_for(lambda: attempts(rig) == 2)
    started.process.kill()
    started.wait()
    rig.write("scratch/go", "")
    return started.folder


def test_a_killed_run_keeps_its_samples(rig):
    resumed = rig.run("--resume", killed_while_confirming(rig))
    assert (resumed.verdicts, attempts(rig)) == ({"bench": "regression"}, 3)


def test_an_unconfirmed_suspect_is_no_pass_and_a_resumed_run_is_one_run(rig):
    folder = killed_while_confirming(rig)
    wait_for(lambda: "exit" in (folder / "jobs/s/bench/2/status").read_text())
    assert rig.invoke("cancel", "--run", folder, folder=folder).verdicts == {"bench": "cancelled"}
    assert rig.run("--resume", folder).verdicts == {"bench": "regression"}
    benchmark(rig, 101, before=": fixed")
    assert rig.run("--resume", folder).status == 0
    assert trend().values == [*STEADY, 101]
    assert overview((), (), 0).usage[0].runs == 9


def test_a_damaged_history_loses_no_report_and_opens_no_gate(rig):
    add_speeds(STEADY)
    whole = history_file().read_bytes()
    history_file().write_text("not a database" * 100)
    benchmark(rig, 80, others={"after": {"needs": "bench", "run": "true"}})
    outcome = rig.run()
    assert (outcome.status, outcome.verdicts) == (1, {"bench": "history", "after": "passed"})
    assert "is not recorded, as the history in" in (outcome.folder / "report.md").read_text()
    history_file().write_bytes(whole)
    assert rig.run("--resume", outcome.folder).verdicts["bench"] == "regression"


def test_without_gated_metrics_a_newer_history_is_a_warning_and_is_left_alone(rig):
    add_speeds([1])
    with sqlite3.connect(history_file()) as database:
        database.execute("PRAGMA user_version = 99")
    before = history_file().read_bytes()
    rig.suite({"plain": {"run": "true"}})
    outcome = rig.run()
    assert (outcome.status, "it has version 99" in outcome.output) == (0, True)
    assert history_file().read_bytes() == before


def test_a_broken_file_of_acceptances_is_refused_before_any_work(rig):
    benchmark(rig, 80)
    rig.write("ci/accepted.yaml", "accepted:\n- {suite: s, job: bench, hardware: h, metric: speed, levle: 1}\n")
    outcome = rig.run()
    assert "accepted.yaml:2" in outcome.output
    assert (outcome.status, attempts(rig), outcome.folder.exists()) == (1, 0, False)


def test_a_request_can_leave_history_alone(rig):
    add_speeds(STEADY)
    benchmark(rig, 80)
    request = "Request(suites=('s',), program='nox', history=False)"
    script = f"from rigrun.run.runner import Request, run; exit(not run({request}))"
    assert rig.spawn("python", "-c", script).wait().status == 0
    assert (attempts(rig), trend().values) == (1, STEADY)


def test_the_estimate_starts_from_past_durations(rig, capsys):
    jobs = [Job(id=f"s/{name}", suite="s", name=name, spec=JobSpec(run="true"), cluster="c") for name in "ab"]
    run, _ = add(result("a", seconds=60), result("b", seconds=120))
    progress = LiveProgress(run, jobs, rig.path, load_baselines(run, jobs, lambda _: "h").seconds)
    with contextlib.closing(progress):
        rich.print(progress._bar())
    assert "about 3m00s left" in capsys.readouterr().out


def test_the_job_that_took_longest_starts_first(rig):
    rig.clusters(local={"hardware": "h"})
    add(result("a", seconds=1), result("b", seconds=900), result("c", seconds=30))
    rig.suite({name: {"run": f'echo {name} >>"$SCRATCH/order"'} for name in "abc"})
    assert rig.run("--jobs", "1").status == 0
    assert (rig.scratch / "order").read_text().split() == ["b", "c", "a"]
