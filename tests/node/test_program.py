"""How the node program reaches a cluster, and which Python runs it."""

import re
import subprocess
import zipfile

import pytest

from rigrun.hosts import program
from tests.support.clusters import (
    AWAIT_GO,
    LOGIN,
    SLURM_OVER_SSH,
    SSH,
    await_starts,
    go,
    login_script,
    named,
    noted_pids_run,
    wrap,
)
from tests.support.devices import noted
from tests.support.needs import PROJECT, need_namespaces, need_program, need_python_3_8
from tests.support.repos import commit
from tests.support.rig import BIN, is_running, wait_for

ENGINE = PROJECT / "ci/rigrun"


def test_every_module_loads_on_python_3_8_with_no_other_package(tmp_path):
    archive = tmp_path / "node.pyz"
    archive.write_bytes(program.zipapp())
    files = [name for name in zipfile.ZipFile(archive).namelist() if re.fullmatch(r"rigrun/node/.*\.py", name)]
    apart = "describe_python|pytest_plugin/(plugin|quarantine|recorder|selector|workers)"  # for the job's own Python
    modules = [name.removesuffix(".py").replace("/", ".") for name in files if not re.search(apart, name)]
    script = f"import sys; sys.path.append({str(archive)!r}); import {', '.join(modules)}"
    subprocess.run([need_python_3_8(), "-IS", "-c", script], check=True)
    assert "rigrun.node.schedulers.slurm.sbatch" in modules


@pytest.mark.parametrize("cluster", [SSH, SLURM_OVER_SSH])
def test_a_whole_run_and_a_clean_on_python_3_8(lab_rig, cluster):
    rig, python = lab_rig, need_python_3_8()
    rig.cluster(cluster, python=python)
    source = {"url": str(rig.path / "app"), "commit": commit(rig.path / "app", {"a": "source\n"})}
    served = {"service": {"run": "sleep 300", "ready": "true"}, "ports": "PORT", "cleanup": "true", "logs": "a"}
    jobs = {
        "build": {"source": "app", "cache": True, "run": "echo built >>a"},
        "use": {"from": "build", "devices": 1, "secrets": "TOKEN", "run": 'cat a; echo "$TOKEN" | tee "$JOB_DIR/t"'},
        "served": served | {"run": "true"},
        "slow": {"run": "readlink /proc/$PPID/exe; setsid sleep 300 & wait", "timeout": "1s"},
    }
    rig.suite(jobs, sources={"app": source})
    run = rig.run("--cluster", cluster, env={"TOKEN": "a-long-secret"})
    assert run.verdicts == dict.fromkeys(jobs, "passed") | {"slow": "timeout"}, run.output
    assert (run.log("use"), (run.files("use") / "t").read_text()) == ("source\nbuilt\n***\n", "***\n")
    assert run.log("slow").strip() == python
    assert "removed 3 of 3" in rig.invoke("clean", "--cluster", cluster, "--older-than", "0").stdout


def test_the_program_travels_once(lab_rig):
    rig = lab_rig
    rig.suite({"j": {"run": "true"}})
    stored = []
    for _ in range(2):
        assert rig.run("--cluster", SSH).status == 0
        stored.append([(file.name, file.stat().st_ino) for file in rig.root(SSH).glob("node-*/*.pyz")])
    assert stored[0] == stored[1]
    assert [name for name, _ in stored[0]] == [program.file_name()]


def test_a_python_that_is_too_old_is_passed_over(lab_rig):
    lab_rig.cluster(SSH, python=str(lab_rig.write("python3.6", "#!/bin/sh\nexit 1\n")))
    assert lab_rig.invoke("doctor", "--cluster", SSH).status == 0


def test_doctor_says_what_to_do_where_there_is_no_python(lab_rig):
    """The login shell sees a machine on which every Python fails."""
    rig, false = lab_rig, need_program("false")
    hide = f'for p in /usr/{{,local/}}bin/python3*[0-9] /opt/conda/bin/python3; do mount --bind {false} "$p"; done 2>&-'
    inside = f"{hide}; PATH=/usr/bin:/bin exec /bin/bash -s"
    wrap(rig, "bash", f"""[[ $1 != -s ]] || exec {" ".join(need_namespaces("--mount"))} $real -c '{inside}'""")
    rig.suite({"j": {"run": "true"}})
    with login_script(rig):
        outcomes = [rig.invoke("doctor", "--cluster", SSH), rig.run("--cluster", SSH)]
    for outcome in outcomes:
        assert outcome.status == 1
        assert "cluster 'ascend': it has no Python 3.8 or later" in outcome.output
        assert "as the cluster's 'python'" in outcome.output


def test_doctor_and_clean_reach_a_root_that_is_too_full_for_the_program(small_disk, lab_rig):
    rig = lab_rig
    rig.cluster(LOGIN, root=str(small_disk))
    (small_disk / f"builds/{'0' * 20}/claims").mkdir(parents=True)
    subprocess.run(["cp", "/dev/zero", small_disk / f"builds/{'0' * 20}/big"], capture_output=True, check=False)
    env = {"TMPDIR": str(rig.scratch)}
    assert "is full" in rig.invoke("doctor", "--cluster", LOGIN, env=env).stdout
    assert "removed 1 of 1" in rig.invoke("clean", "--cluster", LOGIN, "--older-than", "0", env=env).stdout


@pytest.mark.parametrize("stalled", ["sbatch", "squeue", "rsync"])
def test_a_slow_cluster_holds_up_no_other(lab_rig, stalled):
    rig = lab_rig
    rig.cluster(SLURM_OVER_SSH, runners=["slow"])
    rig.cluster("mi325", runners=["quick"])
    rig.write("suites/s/file", "")
    chain = {f"j{n}": {"runner": "quick", "run": "true", "needs": [f"j{n - 1}"][:n]} for n in range(1, 4)}
    first = {"runner": "quick", "run": "until [[ -e $SCRATCH/stalled ]]; do sleep 0.1; done"}
    rig.suite(named({"slow": {"runner": "slow", "run": 'test -e "$SUITE_DIR/file"'}, "j0": first, **chain}))
    wrap(rig, stalled, f"""touch "$SCRATCH/stalled"; {AWAIT_GO}exec $real "$@" """)
    with login_script(rig):
        started = rig.start("--no-rehearse")
        try:
            await_starts(rig, "j3")
        finally:
            go(rig)
        assert started.wait().status == 0


@pytest.mark.parametrize("cluster", [SSH, LOGIN])
def test_a_nested_runs_remote_jobs_end_with_the_outer_job(lab_rig, cluster):
    rig = lab_rig
    rig.suite({"j": {"run": 'trap "" TERM; echo $$ >>"$SCRATCH/pids"; sleep 300'}}, name="inner")
    nested = f"cd {rig.path}; {BIN}/rigrun run --suite inner --cluster {cluster} --out nested &"
    passed_on = {name: value for name, value in rig.env.items() if name.startswith("RIGRUN_")}
    rig.suite({"j": {"run": f"{nested} until [[ -e $SCRATCH/pids ]]; do sleep 0.1; done"}}, env=passed_on)
    assert rig.run().verdicts == {"j": "passed"}
    wait_for(lambda: not noted_pids_run(rig) and not rig.lab.squeue())


@pytest.mark.parametrize("cluster", ["mi325", SSH])
def test_files_that_nobody_could_mask_are_kept_nowhere(lab_rig, cluster):
    rig = lab_rig
    leaves = 'echo "$TOKEN" | tee f >"$JOB_DIR/f"; echo $PPID >"$SCRATCH/supervisor"; sleep 300'
    rig.suite({"j": {"secrets": "TOKEN", "run": leaves}})
    started = rig.start("--cluster", cluster, env={"TOKEN": "a-long-secret"})
    (supervisor,) = noted(rig, "supervisor")
    started.kill_with(supervisor)
    cancelled = rig.invoke("cancel", "--run", started.folder, folder=started.folder)
    assert "as TOKEN was not set to mask them" in cancelled.jobs["j"]["lines"][-1]
    assert not [*started.folder.rglob("f"), *rig.root(cluster).rglob("f")]


def test_the_node_program_leaves_with_a_killed_runner_and_the_job_goes_on(lab_rig):
    rig = lab_rig
    rig.suite(named({"j": f"ps -o ppid= $PPID >$SCRATCH/agent\n{AWAIT_GO}touch $SCRATCH/done"}))
    started = rig.start("--cluster", SSH)
    agent = int(wait_for(lambda: (rig.scratch / "agent").exists() and (rig.scratch / "agent").read_text()))
    started.process.kill()
    wait_for(lambda: not is_running(agent))
    go(rig)
    wait_for((rig.scratch / "done").exists)


@pytest.mark.parametrize(
    ("words", "homes"),
    [
        # Beside its module: the keys of the YAML files, the engine that is its plugin, and the lab.
        (r"slurm|sbatch|squeue|scancel", ("node/schedulers/", "load/", "node/containers/pyxis.py", "lab/")),
        # Beside their modules: what frameworks print, PyTorch's packages and modules, and the lab.
        (
            r"cuda|rocm|nvidia|\bmlu\b|\bnpu\b|\bxpu\b",
            (
                "node/accelerators/",
                "judge/signs.py",
                "node/pytest_plugin/poison.py",
                "pin/relock.py",
                "stage/packaging/frameworks.py",
                "lab/",
            ),
        ),
    ],
)
def test_only_its_own_module_knows_a_scheduler_or_a_vendor(words, homes):
    files = [file for file in ENGINE.rglob("*.py") if not str(file.relative_to(ENGINE)).startswith(homes)]
    code = {file: file.read_text().replace('name="on_slurm"', "") for file in files}  # the journal's spelling
    assert len(code) > 100
    assert [file for file, text in code.items() if re.search(words, text, re.IGNORECASE)] == []
