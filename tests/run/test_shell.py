"""`invoke shell`"""

import os
import pty
import subprocess

from tests.support.clusters import SLURM_OVER_SSH, noted_pids_run
from tests.support.rig import BIN, wait_for

JOB = {"matrix": {"N": [1, 2]}, "run": 'echo "made $N" >made; ls "$SUITE_DIR"; ((N == 1))', "devices": 2}
LOOK = 'echo "$(cat made), $N, ${#TOKEN}, $RIGRUN_DEVICES, $(ls "$SUITE_DIR")"'


def test_a_command_runs_in_the_failed_jobs_tree_and_leaves_nothing_running(rig):
    rig.clusters(local={"devices": 2})
    rig.suite({"t": JOB | {"secrets": "TOKEN"}, "later": {"needs": "t", "run": "true"}})
    rig.write("suites/s/data", "")
    rig.env["TOKEN"] = "hunter2hunter2"
    run = rig.run()
    shell = "shell", "--run", run.folder, "--job"
    linger = 'setsid sleep 100 & echo $! >>"$SCRATCH/pids"'
    done = rig.invoke(*shell, "t", "--", f'{LOOK}; {linger}; touch "$JOB_DIR/new"; exit 7')
    assert (done.status, done.output) == (7, "made 2, 2, 14, 0,1, data\n")
    assert (noted_pids_run(rig), list(run.files("t[2]").iterdir())) == ([], [])
    assert "never started" in rig.invoke(*shell, "later").stderr

    killed = rig.spawn("invoke", *shell, "t[1]", "--", f'{linger}; touch "$SCRATCH/open"; wait')
    wait_for((rig.scratch / "open").exists)
    killed.process.kill()
    assert "the one that it began with" in killed.wait().stderr
    assert not noted_pids_run(rig)


def test_a_terminal_reaches_a_container_under_slurm_over_ssh(lab_rig, image):
    rig = lab_rig
    rig.suite({"t": JOB | {"matrix": {"N": 2}, "image": image}})
    rig.write("suites/s/data", "")
    run = rig.run("--cluster", SLURM_OVER_SSH)
    ours, theirs = pty.openpty()
    words = ["setsid", "--ctty", "--wait", BIN / "invoke", "shell", "--run", run.folder, "--job", "t"]
    with subprocess.Popen(words, cwd=rig.path, env=rig.env, stdin=theirs, stdout=theirs, stderr=theirs) as shell:
        os.close(theirs)
        seen = b""
        while b"[s/t+2]" not in seen:
            seen += os.read(ours, 4096)
        os.write(ours, f'{LOOK} "in $SLURM_JOB_PARTITION"; [[ -t 0 ]]; exit $((5 + $?))\n'.encode())
        while b" in cuda" not in seen:
            seen += os.read(ours, 4096)
        assert (shell.wait(60), b"made 2, 2, 0, 0,1, data in cuda" in seen) == (5, True), seen
    os.close(ours)

    killed = rig.spawn(*words[3:], "--", "echo open; sleep 100")
    assert killed.process.stdout.readline() == "open\n"
    killed.process.kill()
    killed.wait(60)
    wait_for(lambda: not rig.lab.squeue())
    assert not rig.lab.podman("ps", "--all", "--quiet").strip()
