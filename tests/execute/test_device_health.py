"""Devices that are busy, faulty, unused or shared, as a stand-in for nvidia-smi tells of them."""

import os
import subprocess

from tests.support.devices import (
    SAMPLED,
    add_client,
    fail_on,
    install_devices,
    note,
    noted,
    overheat,
    release,
    set_device,
    set_my_devices,
    until,
    use_devices,
)
from tests.support.rig import wait_for

HOST = os.uname().nodename
JUNIT = """echo '<testsuite><testcase name="t"/></testsuite>' >"$JOB_DIR/r.xml\""""
MEASURES = {"devices": 1, "reader": "json", "metrics": {"speed": {"better": "higher"}}}
MEASURE = """echo '{"speed": 10}' >"$JOB_DIR/metrics.json\""""


def bad_hardware(run):
    return [entry["exclude"] for entry in run.report["runs"][0]["bad_hardware"]]


def test_faulty_busy_and_excluded_devices_are_passed_over_and_a_desktop_is_not(rig):
    install_devices(rig, "cuda", 6)
    set_device(rig, 0, errors=2)
    add_client(rig, 1, name="train.py")
    add_client(rig, 2, name=None, gib=30, percent=0)
    add_client(rig, 4, name="/usr/bin/gnome-shell", gib=0.6, percent=3)
    set_device(rig, 5, unknown=True)
    rig.clusters(local={"exclude": [f"{HOST}:3"], "device_timeout": "1s"})
    jobs = {"two": {"devices": 2}, "three": {"devices": 3}, "five": {"devices": 5}}
    rig.suite({name: job | {"run": "true"} for name, job in jobs.items()}, accelerator="cuda")
    run = rig.run()
    assert run.verdicts == {"two": "passed", "three": "device-busy", "five": "device-fault"}
    assert run.jobs["two"]["devices"] == ["4", "5"]
    assert "device 1, in use by process 4000000 (train.py, 8.0 GiB)" in run.jobs["three"]["message"]
    assert bad_hardware(run) == [f"{HOST}:0"]


def test_the_next_job_waits_until_the_memory_is_free_and_usage_is_recorded(rig):
    install_devices(rig, "cuda", 1)
    first = {"devices": 1, "run": f"{use_devices(20, 60, pid=4000000, lingers=True)}; {SAMPLED}"}
    rig.suite({"first": first, "next": {"devices": 1, "needs": "first", "run": note("began")}}, accelerator="cuda")
    started = rig.start()
    status = started.folder / "jobs/s/next/1/status"
    wait_for(lambda: status.exists() and "in use by process 4000000" in status.read_text())
    assert not (rig.scratch / "began").exists()
    (rig.scratch / "gpus/0/client.4000000").unlink()
    first = started.wait().jobs["first"]
    assert (first["usage"]["peak_mem_gib"], first["usage"]["samples"][-1][1:4]) == (20, [60, 20, 370.2])
    assert 0 < first["usage"]["energy_wh"] <= 370.3 * first["seconds"] / 3600
    assert 0 < first["used_seconds"] < 0.601 * first["sampled_seconds"] == 0.601 * first["device_seconds"]


def test_a_job_with_results_that_never_touched_its_device_fails(rig):
    install_devices(rig, "cuda", 5)
    tests = {"devices": 1, "junit": "r.xml"}
    jobs = {
        "on-cpu": tests | {"run": f"{SAMPLED}; {JUNIT}"},
        "meant": tests | {"may_idle": True, "run": f"{SAMPLED}; {JUNIT}"},
        "uses": tests | {"run": f"{use_devices(0.5, 0)}; {SAMPLED}; {JUNIT}"},
        "unknown": tests | {"run": f"{set_my_devices(unknown=True)}; {SAMPLED}; {JUNIT}"},
        "quick": tests | {"run": JUNIT},
    }
    rig.suite(jobs, accelerator="cuda")
    assert rig.run().verdicts == dict.fromkeys(jobs, "passed") | {"on-cpu": "device-unused"}


def test_a_disturbed_measurement_is_repeated_elsewhere_and_the_stranger_lives(rig):
    install_devices(rig, "cuda", 4)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        events = {
            "crowded": f"{use_devices(pid=stranger.pid, name='other')}; {SAMPLED}",
            "hot": overheat(),
        }
        once = 'if mkdir "$SCRATCH/{}" 2>&-; then {}; fi'
        jobs = {
            name: MEASURES | {"run": f"{use_devices()}; {once.format(name, event)}; {MEASURE}"}
            for name, event in events.items()
        }
        rig.suite(jobs | {"alone": MEASURES | {"run": f"{use_devices()}; {SAMPLED}; {MEASURE}"}}, accelerator="cuda")
        set_device(rig, 3, unknown=True)
        run = rig.run("--jobs", 3)
        assert stranger.poll() is None
    assert run.status == 0, run.output
    assert {name: job["attempts"] for name, job in run.jobs.items()} == {"crowded": 2, "hot": 2, "alone": 1}
    assert f"process {stranger.pid} (other, 8.0 GiB) was on its device too" in run.output
    assert "was throttled by heat" in run.output
    assert (run.report["totals"]["flaky"], bad_hardware(run)) == (0, [])


def test_a_device_that_breaks_under_a_job_costs_a_free_retry(rig):
    install_devices(rig, "cuda", 3)
    breaks = f'if mkdir "$SCRATCH/tool" 2>&-; then {set_my_devices(errors=1)}; fi'
    line = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
    prints = f'if mkdir "$SCRATCH/log" 2>&-; then echo "{line}"; exit 1; fi'
    jobs = {"tool": {"devices": 1, "run": breaks}, "log": {"devices": 1, "needs": "tool", "run": prints}}
    rig.suite(jobs, accelerator="cuda")
    run = rig.run()
    assert (run.status, run.report["totals"]["flaky"]) == (0, 0), run.output
    assert [job["devices"] for job in run.jobs.values()] == [["1"], ["2"]]
    assert bad_hardware(run) == [f"{HOST}:0", f"{HOST}:1"]


def test_a_device_on_which_jobs_fail_that_pass_elsewhere_is_named(rig):
    install_devices(rig, "cuda", 2)
    # The sound device is held until the other has had its turns.
    run = f'echo >>"$SCRATCH/n"; {fail_on(0)}; until [[ -s $(echo {rig.cache}/runs/*/set-aside) ]]; do sleep 0.1; done'
    rig.suite({"j": {"matrix": {"N": list(range(10))}, "devices": 1, "retries": 1, "run": run}}, accelerator="cuda")
    run = rig.run("--jobs", 8)
    assert (run.status, run.report["totals"]["flaky"]) == (0, 0), run.output
    assert bad_hardware(run) == [f"{HOST}:0"]
    assert sum(job["attempts"] - 1 for job in run.jobs.values()) <= 4


def test_jobs_of_two_runs_share_a_device_up_to_the_whole(rig):
    install_devices(rig, "cuda", 1)
    holds = f"{use_devices()}; {note('began')}; {until('go')}"
    rig.suite({"j": {"matrix": {"N": [1, 2, 3]}, "devices": 0.25, "run": holds}}, accelerator="cuda")
    first = rig.start()
    noted(rig, "began", 3)
    second = rig.start()
    noted(rig, "began", 4)
    waiting = lambda: [file for file in second.folder.glob("jobs/**/status") if "held by" in file.read_text()]  # noqa: E731
    wait_for(lambda: len([file for file in waiting() if "running" not in file.read_text()]) == 2)
    assert len(noted(rig, "began")) == 4
    release(rig)
    assert (first.wait().status, second.wait().status) == (0, 0)


def test_a_job_is_alone_after_it_ran_out_of_memory_and_when_it_measures(rig):
    install_devices(rig, "cuda", 1)
    alone = f"! flock --shared --nonblock {rig.path}/locks/cuda-0 true || exit 1"
    oom = f'echo "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"; {note("full")}; exit 1'
    jobs = {
        "greedy": {"devices": 0.5, "run": f"({alone}) || {{ {until('beside')}; {oom}; }}"},
        "beside": {"devices": 0.5, "run": f"{note('beside')}; {until('full')}"},
        "measures": MEASURES | {"devices": 0.5, "needs": "greedy", "may_idle": True, "run": f"{alone}; {MEASURE}"},
        "by-itself": {"devices": 0.5, "needs": "measures", "run": oom},
    }
    rig.suite(jobs, accelerator="cuda")
    run = rig.run()
    assert run.verdicts == dict.fromkeys(jobs, "passed") | {"by-itself": "out-of-memory"}, run.output
    assert {name: job["attempts"] for name, job in run.jobs.items()} == dict.fromkeys(jobs, 1) | {"greedy": 2}
    assert run.report["totals"]["flaky"] == 0


def test_a_share_keeps_off_a_device_that_a_stranger_has_joined(rig):
    install_devices(rig, "cuda", 2)
    jobs = {
        "first": {"devices": 0.25, "run": f"{use_devices()}; {note('began')}; {until('done')}"},
        "waits": {"run": until("go")},
        "second": {"devices": 0.25, "needs": "waits", "run": note("done")},
    }
    rig.suite(jobs, accelerator="cuda")
    started = rig.start()
    noted(rig, "began")
    add_client(rig, 0, pid=os.getpid())
    release(rig)
    assert started.wait().jobs["second"]["devices"] == ["1"]


def test_a_tool_that_hangs_costs_a_message(rig):
    install_devices(rig, "cuda", 1)
    tests = {"needs": "breaks", "matrix": {"N": [1, 2]}, "devices": 1, "junit": "r.xml", "run": JUNIT}
    rig.suite({"breaks": {"run": note("tool-hangs")}, "j": tests}, accelerator="cuda")
    run = rig.run()
    assert run.status == 0, run.output
    assert run.output.count("nvidia-smi has not answered") == 1
    wait_for(
        lambda: (
            subprocess.run(["pgrep", "-f", f"{rig.path}/bin/nvidia-smi"], capture_output=True, check=False).returncode
        )
    )
    (rig.scratch / "tool-hangs").unlink()
    for status, verdict in ((0, "passed"), (1, "device-fault")):
        rig.suite({"j": {"devices": 1, "run": f"{note('driver-down')}; exit {status}"}}, accelerator="cuda")
        assert rig.run().verdicts == {"j": verdict}
        (rig.scratch / "driver-down").unlink()


def test_a_job_that_waits_for_a_stranger_holds_up_no_smaller_one(rig):
    install_devices(rig, "cuda", 2)
    stranger = add_client(rig, 0)
    rig.suite(
        {"large": {"devices": 2, "run": "true"}, "small": {"devices": 1, "run": f"rm {stranger}"}}, accelerator="cuda"
    )
    assert rig.run(timeout=60).status == 0


def test_neither_heat_nor_company_hides_a_failure_of_the_code(rig):
    install_devices(rig, "cuda", 4)
    hot = f"{use_devices()}; {set_my_devices(throttled=True)}; {SAMPLED}"
    failures = (
        '<testcase name="a"><failure message="out of memory"/></testcase><testcase name="b"><failure/></testcase>'
    )
    fails = f"""echo '<testsuite>{failures}</testsuite>' >"$JOB_DIR/r.xml\""""
    jobs = {
        "tests": MEASURES | {"junit": "r.xml", "run": f"{hot}; {MEASURE}; {fails}"},
        "loss": MEASURES | {"metrics": {"mse": {"max": 2}}, "run": f"{hot}; {MEASURE.replace('speed', 'mse')}"},
        "shares": {"devices": 0.5, "junit": "r.xml", "may_idle": True, "run": fails},
    }
    rig.suite(jobs, accelerator="cuda")
    run = rig.run()
    assert run.verdicts == {"tests": "tests", "loss": "threshold", "shares": "tests"}
    assert {job["attempts"] for job in run.jobs.values()} == {1}
