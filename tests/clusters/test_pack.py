"""Shared allocations, on the lab."""

import re
import shutil

import pytest

from tests.support.clusters import AWAIT_GO, LOGIN, SLURM_OVER_SSH, await_starts, go, named, starts
from tests.support.devices import install_devices, note, noted, set_device, until
from tests.support.rig import BIN, is_running, wait_for

GPUS = "$SLURMD_NODENAME:$CUDA_VISIBLE_DEVICES"


def _together(count):
    """Shell that notes the job's GPUs, and waits until that many jobs have."""
    return f"{note('gpus.seen', GPUS)}; until (($(wc -l <$SCRATCH/gpus.seen) >= {count})); do sleep 0.1; done"


def test_jobs_share_one_allocation_of_the_size_that_they_need(lab_rig):
    rig = lab_rig
    rig.cluster(SLURM_OVER_SSH, slurm={"pack": 2, "retries": 0})
    test = {"needs": ["build"], "devices": 1, "run": f"{_together(3)}; srun printenv CUDA_VISIBLE_DEVICES"}
    build = 'echo "$TOKEN[$(srun printenv CUDA_VISIBLE_DEVICES)]"; squeue -hj $SLURM_JOB_ID -o %b'
    build += "; sbatch --hold --wrap=true >/dev/null"
    jobs = {"build": {"run": build, "secrets": ["TOKEN"]}, **dict.fromkeys("abc", test)}
    jobs["fails"] = {"needs": ["a"], "run": "exit 3"}
    jobs["killed"] = {"needs": ["a"], "run": f"setsid sleep 99 & {note('pids', '$!')}; kill -KILL $PPID; wait"}
    jobs["alone"] = {"run": "true", "slurm": {"flags": ["--nice"]}}
    rig.suite(named(jobs))
    run = rig.run("--cluster", SLURM_OVER_SSH, env={"TOKEN": "tok_9fQ2zL7xW4"})
    assert run.verdicts == dict.fromkeys(jobs, "passed") | {"fails": "exit", "killed": "lost"}, run.output
    [shared] = {start for name in jobs.keys() - {"alone"} for start in starts(rig, name)}
    assert starts(rig, "alone") != [shared]
    assert run.log("build").split() == ["***[]", "gres:gpu:3"]
    assert sorted(noted(rig, "gpus.seen")) == ["gpu1:0", "gpu1:1", "gpu1:2"]
    assert [run.log(name).split() for name in "abc"] == [run.jobs[name]["devices"] for name in "abc"]
    assert (rig.lab.squeue(), is_running(*noted(rig, "pids"))) == ([], False)


def test_what_would_outlast_it_gets_its_own_and_it_is_given_back_without_the_runner(lab_rig):
    rig = lab_rig
    rig.cluster(LOGIN, slurm={"pack": 1, "partition": "short"})
    jobs = {name: {"run": until("go"), "timeout": "40s", "devices": 8} for name in ("first", "queued")}
    rig.suite(named(jobs | {"long": {"run": "true", "timeout": "100s"}}))
    started = rig.start("--cluster", LOGIN)
    shared, own = await_starts(rig, "first", "long")
    started.process.kill()
    started.wait()
    go(rig)
    wait_for(lambda: not rig.lab.squeue(), 20)
    assert starts(rig, "queued") == [shared] != [own]
    assert rig.run("--resume", started.folder).verdicts == dict.fromkeys([*jobs, "long"], "passed")
    assert [len(starts(rig, name)) for name in jobs] == [1, 1]


def _start_jobs_that_exit_0_on_a_signal(rig):
    rig.cluster(LOGIN, slurm={"pack": 1})
    job = {"run": f"trap 'exit 0' TERM; {note('up', '$N')}; {AWAIT_GO}", "devices": 8, "needs": ["early"]}
    rig.suite(named({"early": "true", "a": job, "b": job}))
    started = rig.start("--cluster", LOGIN)
    assert noted(rig, "up") == ["a"]
    return started


def test_preemption_and_the_loss_of_its_node_each_cost_one_retry(lab_rig):
    rig, lab = lab_rig, lab_rig.lab
    started = _start_jobs_that_exit_0_on_a_signal(rig)
    lab.sbatch("true", "--partition=urgent", "--nodelist=gpu1", "--gres=gpu:8")
    assert noted(rig, "up", 2) == ["a", "b"]
    lab.scontrol("update", "nodename=gpu1", "state=down", "reason=test")
    lab.call("scontrol", "update", "nodename=gpu1", "state=resume")  # refused if it is back by itself already
    noted(rig, "up", 3)
    go(rig)
    run = started.wait()
    assert (run.status, run.report["totals"]["flaky"]) == (0, 0), run.output
    assert {name: job["attempts"] for name, job in run.jobs.items()} == {"early": 1, "a": 2, "b": 2}
    assert len({*starts(rig, "a"), *starts(rig, "b")}) == 3
    assert re.findall(r"retrying \w+ +([\w-]+)", run.output) == ["preempted", "node-failure"]


@pytest.mark.parametrize("signalled", ["$$", "$PPID"])
def test_no_job_starts_until_a_signal_has_had_time_to_reach_the_worker(lab_rig, signalled):
    """Slurm signals a job's processes first, then its supervisor, and the worker last."""
    rig = lab_rig
    rig.cluster(LOGIN, slurm={"pack": 1, "retries": 0})
    job = f'{note("times", "$EPOCHREALTIME")}; if mkdir "$SCRATCH/first"; then kill -TERM {signalled}; sleep 99; fi'
    rig.suite(named({"a": job, "b": job}, devices=8))
    run = rig.run("--cluster", LOGIN)
    first, second = map(float, noted(rig, "times", 2))
    assert (second - first > 1, starts(rig, "a")) == (True, starts(rig, "b")), run.output


def test_an_outside_scancel_ends_its_jobs_and_those_that_wait_for_it(lab_rig):
    started = _start_jobs_that_exit_0_on_a_signal(lab_rig)
    lab_rig.lab.scancel(*starts(lab_rig, "a"))
    assert started.wait(60).verdicts == {"early": "passed", "a": "cancelled", "b": "cancelled"}


def test_on_a_whole_node_jobs_take_its_sound_devices(lab_rig):
    rig = lab_rig
    install_devices(rig, "cuda", 4)
    set_device(rig, 1, needs_reset=True)
    slurm = {"pack": 1, "partition": "camb", "device_flag": "none"}
    rig.cluster(LOGIN, slurm=slurm, accelerator="cuda", exclude=["mlu1:0"])
    rig.suite(named(dict.fromkeys("abcd", _together(4)), devices=0.5))
    run = rig.run("--cluster", LOGIN)
    assert sorted(job["devices"] for job in run.jobs.values()) == [["2"], ["2"], ["3"], ["3"]], run.output
    assert (run.status, [it["exclude"] for it in run.report["runs"][0]["bad_hardware"]]) == (0, ["mlu1:1"])


def test_inside_an_allocation_jobs_run_on_all_its_nodes_and_it_stays(lab_rig):
    rig = lab_rig
    flaky = {"needs": list("abcd"), "retries": 2, "run": "(($(wc -l <$SCRATCH/flaky.began) == 3))"}
    rig.suite(named(dict.fromkeys("abcd", _together(4)) | {"flaky": flaky}, devices=1))
    script = f"{BIN / 'nox'} -s s -- --out o && squeue -ho '%i %T' && squeue -hs | grep -v extern | wc -l"
    salloc = shutil.which("salloc", path=rig.env["PATH"])
    run = rig.spawn(salloc, "-Q", "-N2", "--gres=gpu:2", "sh", "-c", script, folder=rig.path / "o").wait()
    assert run.status == 0, run.output
    assert sorted(noted(rig, "gpus.seen")) == ["gpu1:0", "gpu1:1", "gpu2:0", "gpu2:1"]
    [job] = {start for name in (*"abcd", "flaky") for start in starts(rig, name)}
    assert run.stdout.splitlines()[-2:] == [f"{job} RUNNING", "0"]
