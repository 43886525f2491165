"""How rows become jobs, by the tree's own workflows and launchers."""

import json
from pathlib import Path

import pytest
import yaml

from rigrun.load.cluster import load_clusters
from rigrun.load.suite import JobSpec
from rigrun.plan.place import Routing
from tests.standins.inferencex.upstream import AGENTIC, CONFIG, EVAL, HIGH, LOW, RECIPE, SPLIT, SWEEP, Upstream
from tests.support.needs import PROJECT, need_shared

WORKFLOW, TEMPLATE = ".github/workflows/e2e-tests.yml", ".github/workflows/benchmark-tmpl.yml"
SCRIPT = "benchmarks/single_node/fixed_seq_len/kimi_int4_mi300x.sh"


@pytest.fixture
def upstream(rig):
    return Upstream(rig)


def modes(jobs):
    return {name: (job["env"]["RUN_EVAL"], job["env"]["EVAL_ONLY"]) for name, job in jobs.items()}


def test_each_kind_of_row_gets_its_workflow_s_variables_and_its_launcher_s_script(upstream):
    jobs = upstream.plan(*SWEEP, env={"REPO_PAT": "x", "MODAL_TOKEN_ID": "y"})
    assert {name: (job["env"]["ROW_SCRIPT"], job["devices"], job["timeout_s"]) for name, job in jobs.items()} == {
        **dict.fromkeys([LOW, HIGH, EVAL], (SCRIPT, 4, 3000)),
        AGENTIC: ("benchmarks/single_node/agentic/kimi_int4_h100_mtp.sh", 2, 3000),
        SPLIT: ("runners/launch_mi355x-amds.sh", 0, 2880),
        RECIPE: ("runners/launch_gb200-nv.sh", 0, 2880),
    }
    expected = {"PP_SIZE": "2", "GPU_COUNT": "4", "RESULT_FILENAME": "kimi_x_tp2-pp2_conc4_mi300x-amds_00"}
    assert jobs[LOW]["env"].items() >= expected.items()
    assert [jobs[name]["env"]["DURATION"] for name in (LOW, AGENTIC)] == ["3600", "60"]
    assert jobs[SPLIT]["env"]["CONC_LIST"] == "32 64"
    assert jobs[LOW]["secrets"] == ["HF_TOKEN", "MODAL_TOKEN_ID"]


def test_an_eval_runs_as_the_tree_s_workflow_has_it(upstream):
    words = (*SWEEP, "--runner-type", "mi300x")
    plain, alone = ("false", "false"), ("true", "true")
    assert modes(upstream.plan(*words)) == {LOW: plain, HIGH: plain, EVAL: alone}
    assert modes(upstream.plan(*words, "--evals-only")) == {EVAL: alone}

    # At the pin, the benchmark's job runs the eval too.
    workflow = yaml.safe_load((upstream.folder / WORKFLOW).read_text())
    del workflow["jobs"]["evals"]
    workflow["jobs"]["single-node"]["with"]["run-eval"] = "${{ matrix.config.run-eval }}"
    upstream.pin({WORKFLOW: yaml.dump(workflow)})
    assert modes(upstream.plan(*words)) == {LOW: plain, HIGH: ("true", "false")}


def test_a_changed_tree_changes_the_job_and_unknown_fields_pass_through(rig, upstream):
    tagged = SCRIPT.replace(".sh", "_vllm.sh")
    upstream.pin({tagged: ""})
    spoil = f'echo spoilt >{SCRIPT}; echo "$HOME ${{HF_TOKEN-}}" >>{rig.scratch}/seen'
    upstream.edit("runners/launch_mi300x-amds.sh", "rm -f", f"{spoil}\nrm -f")
    upstream.edit(CONFIG, '"conc": 4}', '"conc": 4, "new-size": 3, "router": {"name": "r"}}')
    upstream.edit(TEMPLATE, "  TP:", "  SHAPE: ${{ format('{0}''s', !inputs.run-eval && inputs.tp || 'no') }}\n  TP:")
    env = upstream.plan(*SWEEP, env={"HF_TOKEN": "hf_stand_in_token"})[LOW]["env"]
    assert (env["ROW_SCRIPT"], env["SHAPE"], env["NEW_SIZE"], env["ROUTER"]) == (tagged, "2's", "3", '{"name": "r"}')
    assert json.loads(env["ROWS"])[0]["new-size"] == 3
    assert not [file for file in rig.cache.glob(f"trees/*/{SCRIPT}") if "spoilt" in file.read_text()]
    seen = (rig.scratch / "seen").read_text()
    assert ("hf_stand_in_token" in seen, Path(seen.split()[0]).exists()) == (False, False)
    assert upstream.plan(*SWEEP)[LOW]["env"] == env
    assert (rig.scratch / "seen").read_text() == seen  # the answers were kept

    upstream.edit(TEMPLATE, "format(", "open(")
    done = rig.run("--dry-run", *SWEEP)
    assert done.status
    assert "an expression that rigrun cannot evaluate: open(" in done.stderr


def test_a_type_that_spans_sites_gets_the_launcher_of_its_cluster(rig, upstream):
    upstream.edit(CONFIG, "cluster:h100-cr", "h100")
    assert "has no runners/launch_h100-cw.sh" in upstream.plan(*SWEEP)[AGENTIC]["env"]["CANNOT_RUN"]
    rig.clusters(ours={"runners": ["h100", "h100-cr_*"]})
    assert upstream.plan(*SWEEP)[AGENTIC]["env"]["RUNNER_NAME"] == "h100-cr_0"

    job = upstream.plan(*SWEEP, "--runner-type", "h100", "--runner-node-filter", "h100-cr_0")[f"{AGENTIC}_h100-cr_0"]
    assert (job["runner"], job["env"]["RUNNER_TYPE"]) == ("h100-cr_0", "h100")

    upstream.edit(CONFIG, '"h100"', '"cluster:h100-c"')  # as some labels are in no runner file
    assert upstream.plan(*SWEEP)[AGENTIC]["env"]["RUNNER_NAME"] == "h100-cr_0"


def test_a_row_that_cannot_start_fails_by_name(rig, upstream):
    upstream.edit(CONFIG, '"conc": 4}', '"conc": 4, "precision": "fp64"}')
    upstream.edit(CONFIG, "agentic-coding", "diffusion")
    upstream.edit(CONFIG, '"conc": [4]', '"conc": [4], "run-eval": true')
    upstream.pin({SCRIPT: None, "runners/launch_mi355x-amds.sh": None})
    run = rig.run(*SWEEP)
    assert (bool(run.status), list(run.verdicts.values())) == (True, ["exit"] * 6)
    for name, why in {
        "kimi-fp64-mi300x-vllm_8k1k_tp2-pp2_conc4": "starts no script for this row. Unsupported precision: fp64",
        HIGH: f"has no {SCRIPT}, which runners/launch_mi300x-amds.sh chooses",
        "kimi-h100_diffusion_tp2_mtp_conc16": "runs a single-node diffusion benchmark",
        SPLIT: "has no runners/launch_mi355x-amds.sh",
        RECIPE: "runs a multi-node eval",
    }.items():
        assert why in run.log(name)
        assert why in run.stderr


def test_the_default_is_the_workflow_s_own_command(upstream):
    upstream.edit(CONFIG, '"kimi-mi300x"', '"kimik2.5-mi300x"')
    assert list(upstream.plan()) == [name.replace("kimi", "kimik2.5") for name in (LOW, HIGH, EVAL)]


def test_the_site_serves_every_runner_type_and_mounts_its_model_cache(monkeypatch):
    monkeypatch.setenv("RIGRUN_CLUSTERS", str(PROJECT / "ci/clusters.yaml"))
    placement = Routing(load_clusters())
    for kind in yaml.safe_load(need_shared("data/sweep/configs/runners.yaml").read_text()):
        cluster = placement.clusters[placement.cluster_for(JobSpec(run="true", runner=kind))]
        assert (cluster.hardware, bool(cluster.slurm.partition)) == (kind.partition("-")[0], True)
        if kind not in ("b300", "gb200", "gb300"):  # these have multi-node rows alone
            assert cluster.containers.mounts[0].endswith(":/mnt/hf_hub_cache")
