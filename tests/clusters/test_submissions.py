"""Slurm jobs that a job submits end with it, however they were submitted. The same user's other jobs stay."""

import re

import pytest

from rigrun.node.schedulers.slurm.client import Listed
from rigrun.node.schedulers.slurm.notes import Note, Trace
from tests.support.clusters import AWAIT_GO, LOGIN, SLURM_OVER_SSH, go, run_id
from tests.support.needs import need_program
from tests.support.rig import wait_for

UNMARKED = "mi325"
HELD = "--hold --output=/dev/null --wrap true"
READY = 'echo "$PPID $PWD" >"$SCRATCH/$N.new"; mv "$SCRATCH/$N.new" "$SCRATCH/$N.ready"\n'


def _ways():
    real = need_program("sbatch")
    return {
        "elsewhere": f'cd "$JOB_DIR"; sbatch --chdir=/ --array=0-3 {HELD}',
        "detached": f"HOSTNAME=gpu1 setsid --wait sbatch --wckey=mine {HELD}",  # known to the wrapper alone
        "absolute": f"setsid --wait {real} {HELD}",  # by its key alone
        "bare": f'env -i SLURM_CONF="$SLURM_CONF" {real} {HELD}',  # by its session alone
    }


def _job(name, command, **settings):
    return {"env": {"N": name}, "run": f"export SBATCH_JOB_NAME={name}\n{command}\n{READY}{AWAIT_GO}", **settings}


def _ready(rig, name):
    """Its supervisor's pid, and its tree."""
    wait_for((rig.scratch / f"{name}.ready").exists)
    pid, tree = (rig.scratch / f"{name}.ready").read_text().split()
    return int(pid), tree


def test_they_end_with_the_job_and_bystanders_do_not(lab_rig):
    rig, lab = lab_rig, lab_rig.lab
    ways = _ways()
    nested = """
        printf '#!/bin/bash\\n#SBATCH --export=NONE\\n' >script
        echo "SLURM_CONF=$SLURM_CONF sbatch -J grandchild {HELD}" >>script
        sbatch script
        until [[ $(squeue -h -n grandchild) ]]; do sleep 0.2; done
    """.replace("{HELD}", HELD)
    jobs = {"batch": _job("batch", "\n".join(ways.values()))}
    jobs["driver"] = _job("driver", "\n".join(["[[ -z ${SLURM_JOB_ID-} ]]", *ways.values(), nested]), login=True)
    jobs["after"] = {"needs": list(jobs), "login": True, "run": "squeue -h -t PD,R -o %i"}
    rig.suite(jobs)
    started = rig.start("--cluster", SLURM_OVER_SSH)
    _ready(rig, "driver")
    bystander = lab.sbatch("true", "--hold", "--job-name=batch", f"--chdir={_ready(rig, 'batch')[1]}")
    assert sorted(lab.squeue("--states=PD", fields="%j")) == [
        *["batch"] * 4,
        *["driver"] * 3,
        "grandchild",
        *["wrap"] * 2,
    ]
    go(rig)
    run = started.wait()
    assert run.status == 0, run.output
    assert run.log("after").split() == lab.squeue("--states=PD,R") == [bystander]
    assert re.search(r"exit 0 +cuda: scancel", (run.folder / "commands.log").read_text())


def test_a_cluster_that_is_not_marked_as_slurm(lab_rig):
    """No runner is left: the supervisor acts alone, and `cancel` for the one that was killed."""
    rig, lab = lab_rig, lab_rig.lab
    ways = _ways()
    everything, unwrapped = "\n".join(ways.values()), ways["absolute"]
    jobs = {"ends": _job("ends", everything), "unseen": _job("unseen", unwrapped), "killed": _job("killed", everything)}
    rig.suite(jobs, env={"SLURM_CONF": lab.env["SLURM_CONF"]})
    started = rig.start("--cluster", UNMARKED, "--jobs", "3", env={"SLURM_CONF": str(rig.path / "none")})
    supervisors = {name: _ready(rig, name)[0] for name in jobs}
    bystander = lab.sbatch("true", "--hold", "--job-name=killed")
    started.kill_with(supervisors["killed"])
    go(rig)
    wait_for(lambda: sorted(lab.squeue(fields="%j")) == [*["killed"] * 4, "wrap"])
    cancelled = rig.invoke("cancel", "--cluster", UNMARKED, "--run", run_id(started.folder))
    assert (cancelled.status, lab.squeue()) == (0, [bystander]), cancelled.output


def test_so_do_those_that_it_submits_through_a_login_node(lab_rig):
    rig, there = lab_rig, f"sbatch --hold $PWD/script; cd $JOB_DIR; sbatch {HELD}; squeue -h -t PD"
    ssh = f'ssh -F {rig.lab.folder}/ssh_config lab "{there}; touch $SCRATCH/go; cat"'  # it outlasts the job
    waits = f"mkfifo open; exec 3<>open; {ssh} <&3 &\n{AWAIT_GO}until grep -q PD $JOB_DIR/../log; do sleep 0.1; done"
    rig.suite({"t": {"run": f"echo '#!/bin/sh' >script; {waits}"}})
    bystander = rig.lab.sbatch("true", "--hold")
    outcome = rig.run("--cluster", LOGIN)
    assert (outcome.log("t").count(" PD "), rig.lab.squeue()) == (3, [bystander]), outcome.output


def test_they_end_before_the_retry_of_a_job_whose_supervisor_was_killed(lab_rig):
    rig = lab_rig
    rig.cluster(LOGIN, slurm={"grace": "1s"})
    first = "\n".join([*_ways().values(), "kill -KILL $PPID"])
    rig.suite({"t": {"run": f'if mkdir "$SCRATCH/first"; then\n{first}\nfi\n[[ -z $(squeue -h -t PD) ]]'}})
    run = rig.run("--cluster", LOGIN)
    assert (run.verdicts, run.jobs["t"]["attempts"]) == ({"t": "passed"}, 2)


def test_they_end_while_the_status_file_of_a_killed_supervisor_is_still_awaited(lab_rig):
    rig = lab_rig
    rig.cluster(LOGIN, slurm={"grace": "10m"})
    rig.suite({"t": {"run": f'sbatch {HELD}; touch "$SCRATCH/submitted"; kill -KILL $PPID'}})
    started = rig.start("--cluster", LOGIN)
    wait_for(lambda: (rig.scratch / "submitted").exists() and not rig.lab.squeue(), 60)
    started.process.terminate()
    assert started.wait().status


@pytest.mark.parametrize(
    ("more", "host", "session", "time", "is_ours"),
    [
        ([], "localhost", "42", 1060, True),
        ([], "localhost", "43", 1001, False),
        ([], "127.0.0.9", "42", 1001, False),
        ([], "localhost", "42", 990, False),
        ([], "localhost", "42", 1061, False),  # the number may be another's by now
        ([Note("running", "1045", "localhost", "42")], "localhost", "42", 1061, True),
        ([Note("ended", "1010")], "localhost", "42", 1012, False),
        ([Note("shared", "999", "localhost", "42")], "localhost", "42", 1001, False),
    ],
)
def test_a_session_is_the_attempts_only_on_its_host_and_in_its_time(monkeypatch, more, host, session, time, is_ours):
    monkeypatch.setattr("rigrun.node.schedulers.slurm.notes.HOSTNAME", "elsewhere")
    job = Listed("1", "PENDING", "None", "all", "", host, session, str(time), "", "/", "", "")
    assert list(Trace([Note("called", "1000", "localhost", "42"), *more]).claim([job])) == [job] * is_ours
