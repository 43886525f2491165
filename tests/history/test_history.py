"""Marks, `invoke history`, and restoring."""

import json
import shutil
from functools import partial

import pytest

from rigrun.history.baselines import learn_checks
from rigrun.history.entry import Subject
from rigrun.history.overview import overview
from rigrun.history.record import restore
from rigrun.history.store import history_file, open_store
from rigrun.publish.publisher import publish
from rigrun.publish.remote import Remote
from rigrun.publish.reports import reports_in
from rigrun.report.merge import merge_reports
from tests.history.past import STEADY, add, add_speeds, benchmark, result
from tests.report.samples import junit
from tests.support.repos import git


def outcome(letter, key="k"):
    """p passes, r passes on a retry, f fails, t fails a test, g regresses and e errs."""
    return {
        "p": result(key=key),
        "r": result(key=key, flaky=True, flaky_tests=("t",)),
        "f": result(key=key, status="failed", reason="exit"),
        "t": result(key=key, status="failed", reason="tests", failed_tests={"t": None}),
        "g": result(key=key, status="failed", reason="regression"),
        "e": result(key=key, status="errored", reason="lost"),
    }[letter]


@pytest.mark.parametrize(
    ("runs", "mark"),
    {
        "f": "new",
        "pf": "new",
        "pff": "known",
        "fpf": "new",
        "pfpf": "flaky",
        "rpf": "flaky",
        "rffff": "known",
        "pepf": "new",
        "pgpg": "new",
        "pt": "new",
        "ptet": "known",
        "ptpt": "flaky",
        "rt": "flaky",
    }.items(),
)
def test_a_failure_is_new_known_or_flaky(runs, mark):
    for letter in runs:
        _, (job,) = add(outcome(letter))
    assert job.mark == mark
    assert set(job.failed_tests.values()) <= {mark}


def test_what_was_broken_and_fixed_is_not_flaky():
    for key, letter in enumerate("pfpf"):
        _, (job,) = add(outcome(letter, str(key)))
    assert (job.mark, overview((), (), 0).flaky) == ("new", [])


def test_each_failed_test_has_its_own_mark(tmp_path):
    for failed in (30, 31):
        folder = tmp_path / str(failed)
        tests = junit(folder, passed=3, failed=failed)
        _, (job,) = add(result(status="failed", reason="tests", junit=tests), folder=folder)
    assert [name for name, mark in job.failed_tests.items() if mark == "new"] == ["ops.test_conv[30]"]
    assert "By history: 30 known, 1 new." in (folder / "report.md").read_text()


def test_the_overview(rig):
    assert "There are no runs" in rig.invoke("history").stdout
    assert not history_file().exists()
    add_speeds(STEADY)
    add(outcome("r"), result("train", device_seconds=9000))
    shown = rig.invoke("history").stdout
    assert [line.split()[2:5] for line in shown.splitlines() if "speed" in line] == [["speed", "▅▇▂▆▃█▁▅", "100"]]
    answer = json.loads(rig.invoke("history", "--json", "--suite", "s", "--only", "b*").stdout)
    assert [(flake["test"], flake["troubled"], flake["runs"]) for flake in answer["flaky"]] == [
        (None, 1, 9),
        ("t", 1, 9),
    ]
    assert answer["usage"] == [
        {"suite": "s", "hardware": "h", "runs": 9, "jobs": 10, "passed": 10, "device_hours": 2.5}
        | {"sampled_hours": None, "used_hours": None}
    ]
    assert not json.loads(rig.invoke("history", "--json", "--since", "30d").stdout)["usage"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--suite", "S"], "Did you mean 's'"),
        (["--compare", "a"], "name two runs"),
        (["--compare", "a", "--compare", "b"], "neither a run's folder nor the id"),
        (["--restore", "absent/reports"], "--restore absent/reports is neither a folder"),
        (["--restore", ".", "--suite", "s"], "give one of"),
    ],
)
def test_a_mistake_gets_one_message(rig, options, message):
    add_speeds([1])
    refused = rig.invoke("history", *options)
    assert (refused.status, message in refused.stderr) == (2, True), refused.output


def test_two_runs_compared(rig):
    before, _ = add(result(metrics={"speed": 100}), packages={"s/venv": {"torch": "2.8", "six": "1"}})
    changed = result(status="failed", reason="exit", metrics={"speed": 90})
    add(changed, commit="b" * 40, packages={"s/venv": {"torch": "2.9", "six": "1"}}, folder=rig.path / "after")
    options = ("history", "--compare", before.id, "--compare", "after")
    rows = [line.split() for line in rig.invoke(*options).stdout.splitlines()]
    assert ["s/bench", "speed", "100", "90", "-10.0%"] in rows
    assert ["s/bench", "passed", "exit"] in rows
    assert ["s/app", "a" * 40, "b" * 40] in rows
    packages = json.loads(rig.invoke(*options, "--json").stdout)["packages"]
    assert packages == [{"name": "s/venv torch", "before": "2.8", "after": "2.9"}]


@pytest.fixture
def runs(rig):
    for number, speed in enumerate(STEADY):
        add(result(metrics={"speed": speed}, device_seconds=60), folder=rig.path / f"runs/{number}")
    return rig.path / "runs"


def test_a_fresh_machine_gates_from_the_published_repository(rig, runs):
    git(rig.path, "init", "--quiet", "--bare", "reports.git")
    empty = rig.invoke("history", "--restore", "reports.git", "--branch", "mian")
    assert (empty.status, "Added 0 runs" in empty.stdout, "has no refs/heads/mian" in empty.stderr) == (0, True, True)
    publish([str(runs)], str(rig.path / "reports.git"), None, pytest.fail)
    original = overview((), (), 0)
    history_file().unlink()
    assert "Added 8 runs" in rig.invoke("history", "--restore", "reports.git").stdout
    assert "which holds 8." in rig.invoke("history", "--restore", runs, "--restore", "reports.git").stdout
    assert overview((), (), 0) == original
    benchmark(rig, 80)
    assert rig.run().verdicts == {"bench": "regression"}


def test_only_reports_are_downloaded(rig, runs):
    bare = rig.path / "reports.git"
    git(rig.path, "init", "--quiet", "--bare", bare)
    publish([str(runs)], str(bare), None, pytest.fail)
    remote = Remote(str(bare), None, rig.scratch)
    blob = git(remote.clone, "rev-parse", f"{remote.fetch()}:2023-11-14/s/{overview((), (), 0).runs[0].id}/report.json")
    assert dict(remote.contents([blob])) == {blob: (runs / "7/report.json").read_bytes()}
    assert git(remote.clone, "cat-file", "--batch-all-objects", "--batch-check").count(" blob ") == 1


@pytest.mark.parametrize("place", ["reports.git", "runs"])
def test_a_report_is_read_only_once_unless_it_changes(rig, runs, place):
    git(rig.path, "init", "--quiet", "--bare", bare := rig.path / "reports.git")
    publish([str(runs)], str(bare), None, pytest.fail)
    history_file().unlink()
    unread = partial(reports_in, [str(rig.path / place)], None, pytest.fail)
    assert restore(unread) == (8, 8)
    later, _ = add(result(), folder=runs / "3")
    publish([str(runs)], str(bare), None, pytest.fail)
    with open_store() as store:
        assert [report.runs[0].id for *_, report in unread(store.restored())] == [later.id]


def test_a_damaged_report_is_named_and_the_others_are_restored(runs):
    (runs / "3/report.json").write_text("{")
    history_file().unlink()
    warnings = []
    assert restore(partial(reports_in, [str(runs)], None, warnings.append)) == (7, 7)
    assert ["3/report.json is not a report" in warning for warning in warnings] == [True]


def test_runs_in_parallel_are_all_recorded_and_a_merged_report_restores_them(rig):
    benchmark(rig, 100)
    outcomes = [started.wait() for started in [rig.start() for _ in range(4)]]
    assert [(outcome.status, outcome.report["runs"][0]["unrecorded"]) for outcome in outcomes] == [(0, "")] * 4
    original = overview((), (), 0)
    assert original.trends[0].values == [100] * 4
    merge_reports([str(outcome.folder) for outcome in outcomes], rig.path / "merged")
    shutil.rmtree(rig.cache)
    assert restore(partial(reports_in, [str(rig.path / "merged")], None, pytest.fail)) == (4, 4)
    assert overview((), (), 0) == original


def test_each_earlier_value_has_its_run_s_start_and_commit():
    add_speeds([1], commit="b" * 40, started=50)
    add(result(), started=60)
    add_speeds([2], started=70)
    with open_store() as store:
        check = learn_checks(store, Subject("s", "bench", "h"), {"speed": "higher"}, {})["speed"]
    assert (check.past, check.past_runs) == ((1, 2), ((50, "app bbbbbbbbbb"), (70, "app aaaaaaaaaa")))
