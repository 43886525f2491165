import signal

from rigrun.stage.mainline import up_to_date
from tests.support.clusters import SLURM_OVER_SSH
from tests.support.devices import install_devices, note, noted, overheat, release, until, use_devices
from tests.support.projects import FILES, make_project
from tests.support.repos import commit, git
from tests.support.rig import is_running, wait_for
from tests.support.wheels import wheel

BUILD = {"source": "app", "cache": True, "run": 'cp speed built; cat speed >>"$SCRATCH/builds"'}


def bench(name, before="", value="$(<built)", **keys):
    """It notes its version, devices and allocation, and must find a fresh tree each time."""
    run = f"""test ! -e used; touch used
{before}
echo "$(<built) $CUDA_VISIBLE_DEVICES ${{SLURM_JOB_ID-}}" >>"$SCRATCH/{name}"
echo "{{\\"speed\\": {value}}}" >"$JOB_DIR/metrics.json"
"""
    return {"from": "build", "run": run, "reader": "json", "metrics": {"speed": {"better": "higher"}}, **keys}


def write_suite(rig, jobs, old="100", **top):
    commit(rig.path / "app", {"speed": f"{old}\n"} if old else {})
    new = commit(rig.path / "app", {"speed": "90\n"})
    rig.suite({"build": BUILD, **jobs}, sources={"app": {"url": str(rig.path / "app"), "commit": new}}, **top)


def baseline_of(rig):
    git(rig.path / "app", "branch", "old", "HEAD~")
    return "old"


def test_verdicts_and_reports(rig):
    count = '$(wc -l <"$SCRATCH/{}")'
    jobs = {
        "slower": bench("slower"),
        "same": bench("same", note("paths", "$PWD"), "7"),
        "noisy": bench("noisy", value=f"$((100 + {count.format('noisy')} % 3 * 50))"),
        "old-fails": bench("old-fails", "grep -q 90 built"),
        "old-is-mute": bench("old-is-mute", "grep -q 90 built || exit 0"),
        "fails-later": bench("fails-later", f"touch $SCRATCH/fails-later; (({count.format('fails-later')} != 3))"),
        "after": {"from": "same", "run": "test -e used"},
    }
    write_suite(rig, jobs)
    run = rig.run("--against", baseline_of(rig))
    bad = {"slower": "regression", "old-fails": "baseline", "old-is-mute": "baseline", "fails-later": "exit"}
    assert run.verdicts == dict.fromkeys(["build", "build[@baseline]", *jobs], "passed") | bad, run.output
    assert [line.split()[0] for line in noted(rig, "slower")] == ["90", *["100", "90", "90", "100"] * 2]
    assert run.jobs["slower"]["differences"]["speed"] == {
        "better": "higher",
        "verdict": "regression",
        "change": -0.1,
        "low": -0.1,
        "high": -0.1,
        "pairs": [[100, 90]] * 4,
    }
    assert [len(path) for path in set(noted(rig, "paths"))] == [len(noted(rig, "paths")[0])] * 3
    noisy = run.jobs["noisy"]["differences"]["speed"]
    assert (noisy["verdict"], len(noisy["pairs"])) == ("inconclusive", 20)
    assert run.jobs["old-fails"]["log"].endswith("turns/01-baseline/log")
    assert "--against old" in run.jobs["slower"]["rerun"]
    assert "speed is -10.0% from the baseline (-10.0% to -10.0%, 4 pairs): regression" in run.stdout
    assert "inconclusive: speed of noisy" in run.stdout
    assert "| 20 | inconclusive |" in (run.folder / "report.md").read_text()
    assert [source["ref"] for source in run.report["provenance"]["baseline"]] == ["old"]

    assert rig.run("--last-failed", "--only", "slower").verdicts["slower"] == "regression"
    ordinary = rig.run("--source", "app=@old", "--only", "build")
    assert ordinary.jobs["build"]["cached"]
    assert sorted(noted(rig, "builds")) == ["100", "90"]


def test_each_version_of_a_project_has_its_own_code_and_dependencies(rig):
    wheel(rig.path / "wheels", "small")
    wheel(rig.path / "wheels", "small", "2.0")
    show = "import app, json, small; print(json.dumps({'code': float(app.VERSION), 'needs': float(small.VERSION)}))"
    metrics = {"code": {"better": "higher"}, "needs": {"better": "lower"}}
    job = {"source": ".", "run": f'python -c "{show}" >"$JOB_DIR/metrics.json"', "reader": "json", "metrics": metrics}
    rig.suite({"bench": job}, python={"project": "."})
    make_project(rig, FILES | {"src/app/needs.py": "NEEDS = ['small<2']\n"})
    rig.write("src/app/__init__.py", 'VERSION = "3.3"\n')
    rig.write("src/app/needs.py", "NEEDS = ['small>=2']\n")
    run = rig.run("--against", "main")
    assert run.verdicts["bench"] == "regression", run.output
    found = {name: (it["verdict"], it["pairs"][0]) for name, it in run.jobs["bench"]["differences"].items()}
    assert found == {"code": ("better", [3, 3.3]), "needs": ("regression", [1, 2])}


def test_main_is_the_remotes_when_the_local_one_is_missing_or_older_than_the_branch(tmp_path):
    old = commit(tmp_path, {"a": "1"})
    git(tmp_path, "checkout", "-b", "try")
    git(tmp_path, "update-ref", "refs/remotes/origin/main", commit(tmp_path, {"a": "2"}))
    assert [up_to_date(tmp_path, ref) for ref in ("main", "try", old)] == ["origin/main", "try", old]
    git(tmp_path, "checkout", "--detach", old)
    assert [up_to_date(tmp_path, ref) for ref in ("main", "main~1")] == ["main", "main~1"]
    git(tmp_path, "branch", "-D", "main")
    assert up_to_date(tmp_path, "main") == "origin/main"


def test_a_baseline_that_does_not_build_is_no_pass(rig):
    write_suite(rig, {"bench": bench("bench")}, old=None)
    run = rig.run("--against", "HEAD~1")
    assert run.verdicts == {"build": "passed", "build[@baseline]": "exit", "bench": "blocked"}
    assert run.status == 1


def test_all_turns_have_one_device_and_heat_costs_a_pair(rig):
    install_devices(rig, "cuda", 2)
    nth = '[[ $(cat "$SCRATCH/{}" | wc -l) != {} ]] ||'
    hot = f"{nth.format('hot', 2)} {{ {overheat()}; }}"
    jobs = {"hot": bench("hot", f"touch $SCRATCH/hot; {use_devices()}; {hot}", devices=1)}
    write_suite(rig, jobs, accelerator="cuda")
    run = rig.run("--against", baseline_of(rig))
    assert run.verdicts["hot"] == "regression", run.output
    turns = noted(rig, "hot")
    assert (len(turns), len(run.jobs["hot"]["differences"]["speed"]["pairs"])) == (11, 4)
    assert len({line.split()[1] for line in turns}) == 1


def test_a_killed_runner_loses_no_pair_and_a_signal_ends_a_turn(rig):
    wait = f'grep -q 90 built || {{ echo $$ >>"$SCRATCH/pids"; {until("go")}; }}'
    write_suite(rig, {"bench": bench("bench", wait)})
    started = rig.start("--against", baseline_of(rig))
    [pid] = noted(rig, "pids")
    started.process.send_signal(signal.SIGINT)
    assert started.wait().verdicts["bench"] == "cancelled"
    assert not is_running(pid)

    killed = rig.start("--resume", started.folder)
    noted(rig, "pids", 2)
    killed.process.kill()
    killed.wait()
    release(rig)
    wait_for(lambda: len(noted(rig, "bench")) >= 4)
    for _ in range(2):  # no luck clears a regression
        run = rig.run("--resume", started.folder)
        assert (run.verdicts["bench"], run.jobs["bench"]["attempts"]) == ("regression", 2), run.output


def test_one_allocation_holds_all_turns_on_slurm_over_ssh(lab_rig):
    rig = lab_rig
    write_suite(rig, {"bench": bench("bench", devices=1, may_idle=True)})
    run = rig.run("--cluster", SLURM_OVER_SSH, "--against", baseline_of(rig))
    assert run.verdicts["bench"] == "regression", run.output
    turns = [line.split() for line in noted(rig, "bench")]
    assert (len(turns), len({(device, allocation) for _, device, allocation in turns})) == (9, 1)
