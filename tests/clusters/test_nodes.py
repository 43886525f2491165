"""Jobs that run on each of several nodes."""

import sys

from tests.support.clusters import LOGIN, noted_pids_run

MEET = """
import os, socket, time
address, rank = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])), os.environ["NODE_RANK"]
if rank == "0":
    print("met", socket.create_server(address).accept()[0].recv(1).decode())
while rank == "1" and (peer := socket.socket()).connect_ex(address):
    time.sleep(0.05)
rank == "1" and peer.send(rank.encode())
"""
SAY = 'echo "$NODE_RANK of $NNODES on $SLURMD_NODENAME with $RIGRUN_DEVICES, $TOKEN" | tee "$JOB_DIR/$NODE_RANK"'
LINGER = 'setsid sleep 100 & echo $! >>"$SCRATCH/pids"'


def test_each_node_runs_the_job_and_the_first_failure_ends_it(lab_rig, image):
    rig = lab_rig
    rig.cluster(LOGIN, slurm={"partition": "all"}, setup="true")
    usual = {"nodes": 2, "devices": 2, "secrets": "TOKEN"}
    fails = 'until [[ $(wc -l <"$SCRATCH/pids") = 2 ]]; do sleep 0.1; done; exit 7'
    jobs = {
        "meet": {"run": f'{SAY}; {sys.executable} -c "$MEET"', "env": {"MEET": MEET}},
        "boxed": {"run": SAY, "image": image, "run_options": "--shm-size 1g"},
        "loud": {"run": f"seq 200000; {SAY}"},
        "fails": {
            "run": f"{LINGER}; ((NODE_RANK == 0)) || {{ {fails}; }}; wait",
            "cleanup": f"sleep $((3 - NODE_RANK * 3)); {SAY}",
        },
    }
    rig.suite({name: usual | job for name, job in jobs.items()})
    run = rig.run("--cluster", LOGIN, env={"TOKEN": "hunter2hunter2"})
    assert run.verdicts == {"meet": "passed", "boxed": "passed", "loud": "passed", "fails": "exit"}, run.output
    assert "met 1" in run.log("meet")
    for name in jobs:
        for rank, node in enumerate(("gpu1", "gpu2")):
            said = (run.files(name) / str(rank)).read_text()
            assert said.startswith(f"{rank} of 2 on {node} with ")
            assert (said in run.log(name), "hunter2" in said) == (True, False)
    assert run.jobs["fails"]["message"] == "it exited with status 7: rank 1, on gpu2"
    assert not noted_pids_run(rig)


def test_one_node_needs_no_scheduler(rig):
    rig.suite({"t": {"nodes": 1, "run": "echo $MASTER_ADDR $NODE_RANK $NNODES $((MASTER_PORT > 0))"}})
    assert rig.run().log("t") == "127.0.0.1 0 1 1\n"
