"""What rigrun asks of a real Slurm, and what it makes of each way in which Slurm ends a job."""

import getpass
import re
import shutil
import sys
from pathlib import Path

from tests.support.clusters import (
    AWAIT_GO,
    LOGIN,
    SLURM_OVER_SSH,
    await_starts,
    go,
    named,
    run_id,
    starts,
    wrap,
)
from tests.support.needs import need_namespaces
from tests.support.rig import BIN, wait_for

ONLY_FIRST_WAITS = """[[ $(wc -l <"$SCRATCH/$N.began") != 1 ]] || { trap 'exit 0' TERM; sleep 100 & wait; }"""


def test_resources_reach_sbatch_and_slurm(lab_rig):
    rig = lab_rig
    rig.cluster(LOGIN, slurm={"account": "team", "qos": "normal", "cpus": 1, "flags": ["--nice=5"]})
    own = {"partition": "all", "nodes": 2, "cpus": 3, "memory": "2G", "flags": ["--requeue", "--comment=mine"]}
    job = {"run": "srun printenv SLURMD_NODENAME; scontrol show job $SLURM_JOB_ID", "devices": 2, "timeout": "30m"}
    rig.suite({"train": job | {"slurm": own, "exclusive": True}})
    wrap(rig, "sbatch", """printf '%s\\n' "$@" >"$SCRATCH/sbatch"; exec $real "$@" """)
    run = rig.run("--cluster", LOGIN, env={"SBATCH_PARTITION": "camb", "SQUEUE_PARTITION": "camb"})
    assert run.status == 0, run.output
    assert run.jobs["train"]["host"] == "gpu1,gpu2"
    asked = (rig.scratch / "sbatch").read_text().replace(f"{rig.root(LOGIN)}/runs/{run_id(run.folder)}", "RUN")
    assert re.sub(r"rigrun:\d{17}", "rigrun:TAG", asked) == Path(__file__).with_name("sbatch.golden").read_text()
    shown = "gpu1 gpu2 Partition=all NumNodes=2 CPUs/Task=3 MinMemoryNode=2G Account=team TimeLimit=00:45:00 Requeue=0"
    assert {*shown.split(), "Nice=5", "TresPerNode=gres:gpu:2"} <= set(
        run.log("train").replace("gres/", "gres:").split()
    )


def test_refusal_queue_timeout_and_outside_scancel_are_final(lab_rig):
    rig, lab = lab_rig, lab_rig.lab
    rig.cluster(SLURM_OVER_SSH, slurm={"queue_timeout": "5s"})
    held = {"run": "true", "slurm": {"flags": ["--hold"]}}
    refused = {"run": "true", "slurm": {"flags": ["--constraint=nothing"]}}
    rig.suite(named({"trapping": ONLY_FIRST_WAITS, "held": held, "pending": held, "refused": refused}, retries=1))
    started = rig.start("--cluster", SLURM_OVER_SSH)
    lab.scancel(*wait_for(lambda: [row.split()[0] for row in lab.squeue(fields="%i %j") if "pending" in row]))
    wait_for(lambda: list(started.folder.glob("jobs/**/held/1/queued")))
    assert re.search(r"queued .*held +JobHeldUser", rig.invoke("status", "--run", started.folder).stdout)
    lab.scancel(*await_starts(rig, "trapping"))
    run = started.wait()
    assert run.verdicts == {
        "trapping": "cancelled",
        "pending": "cancelled",
        "held": "queue-timeout",
        "refused": "submit",
    }
    assert {(job["status"], job["attempts"]) for job in run.jobs.values()} == {("errored", 1)}
    assert "JobHeldUser" in run.jobs["held"]["message"]
    assert "feature" in run.jobs["refused"]["message"]
    assert not lab.squeue()


def test_preemption_and_node_failure_are_retried_and_then_named(lab_rig, own_lab):
    rig, lab = lab_rig, own_lab()
    rig.use(lab)
    rig.cluster(LOGIN, slurm={"retries": 1})
    stubborn = "trap 'exit 0' TERM; sleep 100 & wait"
    failing = {"slurm": {"partition": "mi300x"}}
    jobs = {"once": {"run": ONLY_FIRST_WAITS, "devices": 4}, "twice": {"run": stubborn, "devices": 4}}
    jobs |= {"down": failing | {"run": ONLY_FIRST_WAITS, "devices": 4}, "down2": failing | {"run": stubborn}}
    rig.suite(named(jobs))
    started = rig.start("--cluster", LOGIN)
    for attempt in (1, 2):
        wait_for(lambda attempt=attempt: all(len(starts(rig, name)) == attempt for name in jobs), 60)
        if attempt == 2:
            wait_for(lambda: len(lab.squeue()) == 2)
        lab.sbatch("true", "--partition=urgent", "--nodelist=gpu1", "--gres=gpu:8")
        lab.scontrol("update", "nodename=gpu2", "state=down", "reason=test")
        lab.call("scontrol", "update", "nodename=gpu2", "state=resume")  # refused if it is back by itself already
        assert "DOWN" not in lab.scontrol("show", "node", "gpu2")
    run = started.wait()
    assert run.verdicts == {"once": "passed", "twice": "preempted", "down": "passed", "down2": "node-failure"}
    assert {job["attempts"] for job in run.jobs.values()} == {2}
    assert set(re.findall(r"--gres=\S+", (run.folder / "commands.log").read_text())) == {"--gres=gpu:4"}
    assert run.report["totals"] == {"passed": 2, "failed": 0, "errored": 2, "skipped": 0, "flaky": 0}


def test_after_a_resumption_accounting_and_an_outside_scancel_still_count(lab_rig):
    rig, lab = lab_rig, lab_rig.lab
    rig.suite(named({"oom": AWAIT_GO, "held": {"run": "true", "slurm": {"flags": ["--hold"]}}}))
    started = rig.start("--cluster", LOGIN)
    (oom,) = await_starts(rig, "oom")
    (held,) = wait_for(lambda: lab.squeue("--states=PD"))
    (queued,) = wait_for(lambda: list(started.folder.glob("jobs/**/held/1/queued")))
    started.process.kill()
    started.wait()
    queued.unlink()
    # The lab has no memory limits.
    wrap(
        rig,
        "squeue",
        f"""set -o pipefail; $real "$@" | if [[ -e $SCRATCH/go ]]; then sed '/^{oom}\\t/d'; else cat; fi""",
    )
    rig.write("bin/sacct", f"#!/bin/bash\n[[ $* == *--jobs={oom} ]] && echo '{oom}|OUT_OF_MEMORY|gpu1'\n")
    resumed = rig.start("--resume", started.folder)
    wait_for(queued.exists)
    lab.scancel(held)
    go(rig)
    run = resumed.wait(60)
    assert run.verdicts == {"oom": "out-of-memory", "held": "cancelled"}
    assert {job["attempts"] for job in run.jobs.values()} == {1}


def test_a_job_that_no_signal_reaches_ends_before_its_retry_does(lab_rig):
    """Slurm reports a failed node, where the job lives on, out of sight of the login node."""
    rig = lab_rig
    first = """[[ -e $SCRATCH/pids ]] || { echo $$ >"$SCRATCH/pids"; exec sleep 100; }"""
    rig.suite(named({"a": first + '\nwhile kill -0 "$(cat "$SCRATCH/pids")"; do sleep 0.1; done'}, timeout="30s"))
    failed = """$real "$@" | sed "s/^$(head -1 "$SCRATCH/a.began")\\tRUNNING/0\\tNODE_FAIL/" """
    wrap(rig, "squeue", f"""[[ -e $SCRATCH/pids ]] || exec $real "$@"\n{failed}""")
    wrap(rig, "scancel", "true")
    # As on a real login node, the node program cannot see the job's processes.
    apart = " ".join([*need_namespaces("--pid", "--fork", "--mount-proc"), sys.executable])
    rig.cluster(LOGIN, python=str(rig.write("python", f'#!/bin/sh\nexec {apart} "$@"\n')))
    run = rig.run("--cluster", LOGIN)
    assert (run.verdicts, run.jobs["a"]["attempts"]) == ({"a": "passed"}, 2)


def test_one_query_serves_all_jobs_up_to_a_cap(lab_rig):
    rig = lab_rig
    rig.cluster(LOGIN, slurm={"max_queued": 3})
    rig.suite({"t": {"run": 'touch "$SCRATCH/$N.began"\n' + AWAIT_GO, "matrix": {"N": list(range(4))}}})
    wrap(rig, "squeue", """echo >>"$SCRATCH/asked"; exec $real "$@" """)
    started = rig.start("--cluster", LOGIN)
    wait_for(lambda: len(list(rig.scratch.glob("*.began"))) == 3 and (rig.scratch / "asked").exists())
    assert len((rig.scratch / "asked").read_text()) < 3
    assert len(rig.lab.squeue()) == 3
    go(rig)
    assert list(started.wait().verdicts.values()) == ["passed"] * 4


def test_a_site_with_accounting_limits_and_a_failing_prolog(lab_rig, own_lab):
    rig, lab = lab_rig, own_lab("MinJobAge=2", "AccountingStorageEnforce=limits,qos", accounting=True)
    rig.use(lab)
    lab.output("sacctmgr", "-i", "add", "qos", "one", "GrpSubmitJobs=1")
    lab.output("sacctmgr", "-i", "add", "qos", "brief", "MaxWall=1")
    lab.output("sacctmgr", "-i", "add", "account", "team")
    lab.output("sacctmgr", "-i", "add", "user", getpass.getuser(), "account=team", "qos=normal,one,brief")
    (lab.folder / "broken/mlu1").touch()
    lab.scontrol("update", "nodename=gpu2", "weight=10")  # so that the broken node is the first choice
    rig.cluster(
        LOGIN, slurm={"grace": "1s", "retries": 1, "account": "team", "qos": "normal", "flags": ["--clusters=lab"]}
    )
    jobs = {name: {"run": AWAIT_GO, "slurm": {"qos": "one"}} for name in ("first", "second")}
    jobs["never"] = {"run": "true", "slurm": {"qos": "brief"}}
    jobs["moved"] = {"run": "true", "slurm": {"partition": "all", "flags": ["--exclude=gpu1"]}}
    jobs["bad"], jobs["cut"] = AWAIT_GO + "exit 3", "trap 'exit 0' TERM; sleep 99 & wait"
    jobs["preempted"] = {"run": ONLY_FIRST_WAITS, "slurm": {"partition": "mi300x"}, "devices": 8}
    rig.suite(named(jobs))
    wrap(rig, "squeue", """while [[ -e $SCRATCH/blind && -z $SLURM_JOB_ID ]]; do sleep 0.1; done; exec $real "$@" """)
    started = rig.start("--cluster", LOGIN)
    cut, *_ = await_starts(rig, "cut", "bad", "preempted", "moved")
    wait_for(lambda: "s/never" not in lab.squeue(fields="%j"))
    assert len(starts(rig, "first") + starts(rig, "second")) == 1
    (rig.scratch / "blind").touch()  # the runner is told nothing until the controller has forgotten
    lab.scancel(cut)
    lab.sbatch("true", "--partition=urgent", "--nodelist=gpu2", "--gres=gpu:8", "--account=team", "--qos=normal")
    go(rig)
    wait_for(lambda: not lab.squeue("--states=all"), 90)
    (rig.scratch / "blind").unlink()
    run = started.wait()
    assert run.verdicts == dict.fromkeys(jobs, "passed") | {"never": "submit", "bad": "exit", "cut": "cancelled"}
    assert {name for name, job in run.jobs.items() if job["attempts"] == 2} == {"moved", "preempted"}
    assert "QOSMaxWallDurationPerJobLimit" in run.jobs["never"]["message"]
    journal = (run.folder / "journal.jsonl").read_text()
    assert "mlu1, could not start it: Prolog error" in journal
    assert "higher priority" in journal  # which only sacct could say
    assert "sacct --clusters=lab" in (run.folder / "commands.log").read_text()


def test_a_slow_squeue_does_not_keep_a_queued_job_from_being_cancelled(lab_rig):
    rig = lab_rig
    rig.suite({"held": {"run": "true", "slurm": {"flags": ["--hold"]}}})
    wrap(rig, "squeue", f"""{AWAIT_GO}exec $real "$@" """)
    started = rig.start("--cluster", LOGIN)
    wait_for(lambda: list(rig.root(LOGIN).glob("runs/*/jobs/**/slurm_id")))
    started.process.terminate()
    wait_for(lambda: not rig.lab.squeue())
    go(rig)
    assert started.wait().verdicts == {"held": "cancelled"}


def test_inside_an_allocation_jobs_run_as_from_a_clean_shell(lab_rig):
    rig = lab_rig
    rig.cluster(LOGIN, slurm={"partition": None})
    step = "srun --quiet printenv SLURM_JOB_PARTITION"
    rig.suite({"batch": {"run": step}, "driver": {"run": step, "login": True}})
    command = ["-Q", "-p", "camb", "-n4", "env", "SBATCH_PARTITION=mi300x", "SBATCH_EXPORT=NONE", BIN / "nox"]
    salloc = shutil.which("salloc", path=rig.env["PATH"])
    run = rig.spawn(salloc, *command, "-s", "s", "--", "--cluster", LOGIN, "--out", "o", folder=rig.path / "o").wait()
    assert (run.log("batch"), run.log("driver")) == ("mi300x\n", "all\n"), run.output


def test_several_nodes_are_refused_without_slurm(rig):
    rig.suite({"t": {"run": "true", "slurm": {"nodes": 2}}})
    run = rig.run()
    assert (run.status, "needs 2 nodes" in run.output) == (1, True)
