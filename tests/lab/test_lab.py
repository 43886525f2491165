from tests.support.rig import wait_for


def test_containers_run_here_over_ssh_and_under_slurm(lab, image):
    import shlex
    c = lab.clusters["cuda"]["containers"]
    run = ["podman", *c["options"], "run", "--rm", *c["run_options"], image, "bash", "-c", "ls /"]
    assert "usr" in lab.output(*run)
    assert "usr" in lab.ssh(shlex.join(run))
    assert "usr" in lab.ssh(shlex.join(["srun", *run]))


def test_a_higher_tier_preempts(lab_rig):
    lab = lab_rig.lab
    low = lab.sbatch("sleep 100", "--partition=camb", "--gres=mlu:4")
    wait_for(lambda: lab.state(low) == "RUNNING")
    lab.sbatch("true", "--partition=urgent", "--gres=mlu:4")
    wait_for(lambda: lab.state(low) == "PREEMPTED")
