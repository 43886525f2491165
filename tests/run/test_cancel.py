import shutil
import signal
import subprocess
import time

import pytest

from tests.support.devices import note, noted
from tests.support.rig import is_running, wait_for


@pytest.fixture
def started(rig):
    """A run with one job over, one that will not leave when asked, and one to come."""
    stubborn = f"""trap '' TERM INT; setsid env -i sleep 300 & {note("pids", "$!")}; {note("pids")}; sleep 300"""
    rig.suite(
        {
            "done": {"run": "true"},
            "busy": {
                "needs": "done",
                "run": stubborn,
                "cleanup": f"kill $$; {note('cleaned')}; sleep 300",
                "retries": 1,
            },
            "later": {"needs": "busy", "run": "true"},
        }
    )
    started = rig.start()
    noted(rig, "pids", 2)
    return started


def assert_all_ended(rig, run):
    assert run.verdicts == {"done": "passed", "busy": "cancelled", "later": "cancelled"}
    assert not run.report["ok"]
    assert not any(map(is_running, noted(rig, "pids") + noted(rig, "cleaned")))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_everything_in_time_and_leaves_a_report(rig, started, number):
    began = time.monotonic()
    started.process.send_signal(number)
    noted(rig, "cleaned")
    started.process.send_signal(number)
    run = started.wait()
    assert time.monotonic() - began < 7
    assert run.status == 1
    assert "Traceback" not in run.output
    assert_all_ended(rig, run)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_cancel_ends_a_run_whose_runner_is_killed_or_suspended(rig, started, number):
    started.process.send_signal(number)
    with subprocess.Popen(["sleep", "300"]) as bystander:
        cancelled = rig.invoke("cancel", "--run", started.folder, folder=started.folder)
        survived = bystander.poll() is None
        bystander.kill()
    assert cancelled.status == 0
    assert survived
    assert_all_ended(rig, cancelled)


def test_cancel_by_id_when_the_folder_is_gone(rig, started):
    run_id = started.process.stdout.readline().split()[1].rstrip(":")
    started.process.kill()
    shutil.rmtree(started.folder)
    assert rig.invoke("cancel", "--run", run_id, "--cluster", "local").status == 0
    assert not any(map(is_running, noted(rig, "pids")))


def test_a_job_keeps_its_limit_and_its_result_without_the_runner(rig):
    rig.suite({"j": {"run": f"{note('pid')}; sleep 300", "timeout": "2s", "cleanup": note("cleaned")}})
    started = rig.start()
    (pid,) = noted(rig, "pid")
    started.process.kill()
    wait_for(lambda: any("timeout" in file.read_text() for file in started.folder.glob("jobs/**/status")))
    assert not is_running(pid)
    assert rig.invoke("cancel", "--run", started.folder, folder=started.folder).verdicts == {"j": "timeout"}


def test_jobs_end_though_the_runs_folder_was_removed(rig, started):
    shutil.rmtree(started.folder)
    assert "--cluster (here: local)" in rig.invoke("cancel", "--run", started.folder).stderr
    started.process.terminate()
    assert_all_ended(rig, started.wait())


def test_a_job_that_gets_an_allocations_term_before_its_supervisor_does_not_pass(rig):
    rig.suite({"t": {"run": "kill -CONT $PPID; { sleep 0.3; kill -TERM $PPID; } &"}})
    assert rig.run().verdicts == {"t": "cancelled"}
