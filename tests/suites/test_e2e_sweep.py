"""The hardware suite on the lab, with podman, against a stand-in for InferenceX."""

import json
import shlex
import shutil
import signal

import pytest

from tests.support.needs import PROJECT, need_shared
from tests.support.repos import commit
from tests.support.rig import wait_for

TOKEN = "hf_stand_in_token"
SWEEP = ("full-sweep", "--config-files", ".github/configs/amd-master.yaml")
LOW, HIGH = "kimi-mi300x_1k8k_tp4_conc4", "kimi-mi300x_1k8k_tp4_conc8"
H100, SPLIT = "kimi-h100_1k8k_tp2_mtp_conc16", "kimi-split_1k1k_1xtp8_2xtp8-ep8-dpa_conc32x64"


def stand_in(rig):
    """The real suite but for its source."""
    folder = shutil.copytree(PROJECT / "tests/standins/inferencex/checkout", rig.path / "upstream")
    real = PROJECT / "suites/e2e-sweep"
    source = {"url": str(folder), "commit": commit(folder)}
    settings = {"files": str(real), "code": str(real / "suite.py"), "sources": {"inferencex": source}}
    rig.write("suites/s/suite.yaml", {"extends": str(real / "suite.yaml"), **settings})


@pytest.fixture
def site(lab_rig, image):
    """mi300x is Slurm over ssh, h100 this machine, and mi355x Slurm from its login node."""
    rig = lab_rig
    stand_in(rig)
    rig.env["HF_TOKEN"] = TOKEN
    orders = {"env": {"ORDERS": str(rig.scratch)}, "containers": {"mounts": [f"{rig.scratch}:{rig.scratch}"]}}
    rig.cluster("mi300x", **orders)
    rig.cluster("h100", like="mi325", runners=["h100"], **orders)
    rig.cluster("mi355x", like="login", runners=["mi355x-*"], dedicated=True, **orders)
    options, to_run = (shlex.join(rig.entries["h100"]["containers"][key]) for key in ("options", "run_options"))
    script = f'[[ $1 != run ]] || set -- run {to_run} "${{@:2}}"\nexec podman {options} "$@"'
    rig.write("bin/docker", f"#!/bin/bash\n{script}\n")
    return rig


def order(rig, *names):
    for name in names:
        (rig.scratch / name).touch()


def read(run, name):
    return json.loads((run.folder / name).read_text())


def test_rows_of_both_kinds_run_on_their_clusters(site):
    run = site.run("--no-rehearse", *SWEEP, "--run-evals", "--min-score", "0.9")
    assert run.status == 0, run.output
    clusters = {LOW: "mi300x", HIGH: "mi300x", H100: "h100", SPLIT: "mi355x"}
    assert {name: job["cluster"] for name, job in run.jobs.items()} == clusters
    assert read(run, "run_stats.json") == {
        hardware: {"n_success": count, "total": count}
        for hardware, count in (("h100", 1), ("mi300x", 2), ("mi355x", 1))
    }
    assert [(it["hw"], it["conc"], it["tput_per_gpu"]) for it in read(run, "agg_bmk.json")] == [
        ("h100", 16, 2400),
        ("mi300x", 4, 300),
        ("mi300x", 8, 600),
        ("mi355x-disagg", 32, 400),
        ("mi355x-disagg", 64, 800),
    ]
    scores = read(run, "agg_eval_all.json")
    assert [(it["hw"], it["conc"], it["score"]) for it in scores] == [("H100", 16, 0.95), ("MI300X", 8, 0.95)]
    assert (run.folder / scores[0]["source"]).is_file()
    assert run.jobs[HIGH]["metrics"] == {
        "tput_per_gpu": 600,
        "output_tput_per_gpu": 200,
        "median_intvty": 50,
        "median_ttft_s": 0.25,
        "median_tpot_s": 0.02,
        "median_e2el_s": 9,
        "eval_score": 0.95,
    }
    assert run.jobs[SPLIT]["metrics"]["output_tput_per_gpu_at_64"] == 400

    seen = dict(line.partition("=")[::2] for line in (run.files(LOW) / "server.log").read_text().splitlines())
    assert (seen["PWD"], seen["HF_TOKEN"], seen["HF_HUB_CACHE"]) == ("/workspace", "***", "/mnt/hf_hub_cache/")
    assert (len(seen["RIGRUN_DEVICES"].split(",")), seen["TP"], seen["MAX_MODEL_LEN"]) == (4, "4", "9416")
    assert int(seen["PORT"]) != 8888
    [output] = run.files(SPLIT).glob("slurm_job-*.out")
    assert output.read_text() == "* $(two words) on 2 nodes\n"


def test_a_script_that_exits_0_passes_only_with_every_result(site):
    order(site, "drop.4", "skip-eval.8", "dull.16", "lose.64")
    run = site.run("--no-rehearse", *SWEEP, "--run-evals", "--min-score=0.9")
    assert run.status
    assert run.verdicts == {LOW: "incomplete", HIGH: "no-results", H100: "threshold", SPLIT: "no-results"}
    assert "3 of 40 requests completed" in run.jobs[LOW]["message"]
    assert "at concurrency 64" in run.jobs[SPLIT]["message"]
    assert [it["conc"] for it in read(run, "agg_bmk.json")] == [16, 8, 32]
    assert [it["score"] for it in read(run, "agg_eval_all.json")] == [0.5]

    (site.scratch / "drop.4").unlink()
    rerun = shlex.split(run.jobs[LOW]["rerun"])
    assert site.run(*rerun[rerun.index("--") + 1 :]).verdicts == {LOW: "passed"}


def test_a_cancelled_row_ends_its_slurm_job_and_container_and_no_other(site, image):
    lab, neighbour = site.lab, "container_sbatch_other_kimi_0"
    order(site, "hang")
    other_job = lab.sbatch("sleep 300", "--hold")
    lab.output(site.path / "bin/docker", "run", "--detach", "--name", neighbour, image, "sleep", "300")

    def containers():
        return lab.podman("ps", "--all", "--format={{.Names}}").split()

    try:
        started = site.start("--no-rehearse", *SWEEP, "--multi-node")
        wait_for((site.scratch / "serving").exists)
        assert (len(lab.squeue()), len(containers())) == (2, 2)
        started.process.send_signal(signal.SIGTERM)
        assert started.wait().verdicts == {SPLIT: "cancelled"}
        wait_for(lambda: lab.squeue() == [other_job])
        assert containers() == [neighbour]
    finally:
        lab.podman("rm", "--force", "--time=0", *containers())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (SWEEP, "needs the runner 'h100', which no cluster lists"),
        ((*SWEEP, "--runner-type", "mi300x"), "which you did not ask for. Add --no-rehearse"),
        (("--no-rehearse", *SWEEP, "--multi"), "say 'dedicated: true'"),
        (("--no-rehearse", *SWEEP, "--min-score", "0.9"), "no selected row runs one"),
        (("--no-rehearse", *SWEEP, "--run-evals", "--min-score", "90"), "a share from 0 to 1"),
    ],
)
def test_what_is_refused_contacts_nothing(rig, words, message):
    stand_in(rig)
    rig.clusters(far={"host": "localhost", "root": "root", "runners": ["mi3*"]})
    rig.write("bin/ssh", f"#!/bin/sh\ntouch {rig.scratch}/contacted\nexit 255\n")
    run = rig.run(*words, env={"HF_TOKEN": TOKEN})
    assert run.status
    assert message in run.stderr
    assert not (rig.scratch / "contacted").exists()


def test_the_site_serves_every_row_and_the_default_is_the_workflow_s(rig):
    shutil.copytree(need_shared("data/sweep/configs"), rig.path / ".github/configs")
    rig.use_bundled_suites()
    rig.env["RIGRUN_CLUSTERS"] = str(PROJECT / "ci/clusters.yaml")

    def plan(*words):
        return json.loads(rig.run("--dry-run", "--json", *words, suite="e2e-sweep").stdout)

    everything = plan(*SWEEP, ".github/configs/nvidia-master.yaml")["jobs"]
    assert len({job["name"] for job in everything}) == 1574
    assert all(job["cluster"] == job["runner"].partition("-")[0] for job in everything)
    assert {(job["timeout_s"], bool(job["devices"])) for job in everything} == {(18000, True), (28800, False)}

    typed = plan(*SWEEP, "--single-node", "--model-prefix", "kimik2.5", "--runner-type", "mi300x", "--seq-len", "8k1k")
    assert typed == plan("--no-rehearse")
    assert [(job["env"]["CONC"], job["devices"], job["env"]["ROW_SCRIPT"]) for job in typed["jobs"]] == [
        (conc, 8, "benchmarks/single_node/kimik2.5_int4_mi300x.sh") for conc in ("4", "8", "16", "32", "64")
    ]
    assert plan()["rehearsal"]
