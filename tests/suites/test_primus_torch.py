"""The hardware suite against stand-ins for Primus and its machine, and the real rehearsal."""

import json
import re
from collections import Counter

import pytest

from rigrun.load.code import find_function
from rigrun.results import JobResult, Run
from tests.standins.primus.machine import FIGURES, TOKEN, WORKFLOW, Machine, summary
from tests.support.needs import PROJECT, need_shared
from tests.support.rehearsals import prepare_rehearsals
from tests.support.repos import commit
from tests.support.rig import Rig

on_one_machine = pytest.mark.xdist_group("primus-torch")


@pytest.fixture(scope="module")
def shared_machine(tmp_path_factory):
    """One for all tests, as making the venv takes most of a run."""
    rig = Rig(tmp_path_factory.mktemp("primus") / "rig")
    yield Machine(rig, "primus-torch")
    rig.close()


@pytest.fixture
def machine(shared_machine):
    shared_machine.reset()
    return shared_machine


def test_the_cases_are_the_workflow_s(rig):
    workflow = need_shared("workflows/primus.txt").read_text()
    rig.use_bundled_suites()
    plan = json.loads(rig.run("--no-rehearse", "--dry-run", "--json", suite="primus-torch").stdout)
    cases = [job for job in plan["jobs"] if job["name"] not in ("venv", "cases")]
    assert sorted((job["env"]["FRAMEWORK"], job["env"]["MODEL"]) for job in cases) == sorted(
        re.findall(r"examples/(megatron|torchtitan)/configs/MI300X/(\S+)-pretrain.yaml", workflow)
    )
    assert {(job["devices"], job["timeout_s"], *job["needs"]) for job in cases} == {(8, 3600, "venv")}


@on_one_machine
def test_every_case_runs_as_the_workflow_calls_it(machine):
    outcome = machine.rig.run()
    assert outcome.status == 0, outcome.output
    calls, rows = machine.calls(), summary(outcome.folder)
    assert (len(calls), calls.keys()) == (33, rows.keys())
    for case, call in calls.items():
        framework, model = case.split("-", 1)
        command = f"direct --log_file logs/{framework}/{model}.log -- train pretrain"
        command += f" --config examples/{framework}/configs/MI300X/{model}-pretrain.yaml"
        command += " --distributed_timeout_minutes 15" * (framework == "megatron")
        assert call["arguments"] == command.split()
        env = call["env"]
        assert (env["HF_TOKEN"], env["HSA_NO_SCRATCH_RECLAIM"]) == (TOKEN, "1")
        assert env["ROCR_VISIBLE_DEVICES"] == "0,1,2,3,4,5,6,7"
        assert 1234 < int(env["MASTER_PORT"]) < 65536
        assert call["turbo"] == machine.pinned_turbo
        assert [call["packages"][name] for name in ("huggingface_hub", "triton")] == ["0.36.2", "3.7.0"]

        row = rows[case]
        figures = {"megatron": "8000.0,2.5,100.0,400.0", "torchtitan": "7000.0,,90.0,350.0"}[framework]
        assert ",".join(list(row.values())[4:]) == f"{figures},passed"
        log = outcome.folder / row["date"] / "mi325x" / framework / f"{model}.log"
        assert "hooks begin, with the token ***\n" in log.read_text()

    build = machine.builds()[0]
    assert (build["env"]["MAX_JOBS"], build["env"]["GPU_ARCHS"]) == ("128", "gfx942")
    assert "HF_TOKEN" not in build["env"]
    assert "test-index" not in outcome.log("venv")


@on_one_machine
def test_failed_cases_are_red_and_stay_in_the_summary_until_resumed(machine):
    faults = {
        "megatron[llama3_8B-BF16]": ("short", "incomplete"),
        "megatron[llama3_8B-FP8]": ("nan", "nan"),
        "megatron[llama3_70B-BF16]": ("memory", "out-of-memory"),
        "megatron[llama3_70B-FP8]": ("gated", "access"),
        "megatron[llama2_7B-BF16]": ("patch", "incomplete"),
        "torchtitan[qwen3_0.6B]": ("patch", "incomplete"),
        "torchtitan[qwen3_32B]": ("memory", "out-of-memory"),
    }
    cases = [name.replace("[", "-").rstrip("]") for name in faults]
    for case, (fault, _) in zip(cases, faults.values(), strict=True):
        machine.spoil(case, fault)
    outcome = machine.rig.run(*(f"--only={name}" for name in [*faults, "torchtitan[qwen3_1.7B]"]))
    assert outcome.status != 0
    reasons = {name: reason for name, (_, reason) in faults.items()}
    assert outcome.verdicts == reasons | dict.fromkeys(["venv", "torchtitan[qwen3_1.7B]"], "passed")
    for name in ("megatron[llama2_7B-BF16]", "torchtitan[qwen3_0.6B]"):
        assert "Patch 'turbo.attention' failed" in outcome.jobs[name]["lines"][0]
    assert "out of memory" not in outcome.log("torchtitan[qwen3_32B]")  # only its debug log has the cause
    [log] = outcome.folder.glob("jobs/*/torchtitan*/**/rank-0/debug.log")
    assert "HIP out of memory" in log.read_text()
    for case in cases:
        row = summary(outcome.folder)[case]
        assert [row[column] for column in (*FIGURES, "status")] == ["", "", "", "", "failed"]

    builds = machine.builds()
    machine.reset()
    resumed = machine.rig.run("--resume", outcome.folder)
    assert resumed.status == 0, resumed.output
    assert [row["status"] for row in summary(outcome.folder).values()] == ["passed"] * 8
    [log] = outcome.folder.glob("*/*/megatron/llama3_70B-FP8.log")
    assert "GatedRepoError" not in log.read_text()
    assert machine.builds() == builds


@on_one_machine
def test_main_brings_its_own_turbo_and_requirements_and_a_new_case_is_named(machine):
    def run_main():
        return machine.rig.run("--source", "primus=@main", "--only", "*qwen3_32B*", "--only", "cases")

    machine.move_main()
    outcome = run_main()
    assert outcome.status == 0, outcome.output
    call = machine.calls()["torchtitan-qwen3_32B"]
    assert (call["turbo"], call["packages"]["pulp"]) == (machine.later_turbo, "1.0")

    builds, new = machine.builds(), "examples/torchtitan/configs/MI300X/qwen3_32B-FP8-pretrain.yaml"
    steps = f"{(machine.primus / WORKFLOW).read_text()}  --config {new}\n  # --config {new.replace('FP8', 'FP4')}\n"
    other = "examples/bridge/${{ matrix.model }}.yml"
    commit(machine.primus, {WORKFLOW: f"{steps}  --config {other}\n", new: ""})
    outcome = run_main()
    assert outcome.verdicts == {"venv": "passed", "cases": "incomplete", "torchtitan[qwen3_32B]": "passed"}
    assert outcome.jobs["cases"]["lines"] == [new, other]
    assert machine.builds() == builds


@on_one_machine
def test_a_failed_build_leaves_every_case_in_the_summary(machine):
    broken = machine.rig.write("broken-turbo/README", "").parent
    commit(broken)
    outcome = machine.rig.run("--source", f"turbo={broken}")
    assert Counter(outcome.verdicts.values()) == {"passed": 1, "exit": 1, "blocked": 33}
    rows = summary(outcome.folder).values()
    assert Counter((row["GPU"], row["status"]) for row in rows) == {("mi325x", "errored"): 33}


def test_two_suites_share_one_summary_dated_by_the_run_s_start(tmp_path):
    finish = find_function(PROJECT / "suites/common/primus/suite.py", "finish")
    run = Run(id="run", suites=("a", "b"), rehearsal=False, started=86_399, ended=90_000)
    for name in ("megatron[m]", "maxtext[m]"):
        finish(tmp_path, run, [JobResult(suite="a", name=name, status="passed", matrix={"MODEL": "m"})])
    assert {case: row["date"] for case, row in summary(tmp_path).items()} == {
        "maxtext-m": "19700101",
        "megatron-m": "19700101",
    }


@pytest.mark.rehearsal
def test_the_rehearsal_really_trains(rig):
    prepare_rehearsals(rig)
    outcome = rig.run("--rehearse", suite="primus-torch", timeout=880)
    assert outcome.status == 0, outcome.output
    assert outcome.report["rehearsal"]
    assert outcome.verdicts["megatron-tiny-FP8"] == "skipped"
    trained = {name: job["metrics"] for name, job in outcome.jobs.items() if job["metrics"]}
    assert Counter(name.partition("[")[0] for name in trained) == {"megatron": 6, "torchtitan": 5}
    for name, metrics in trained.items():
        assert "-tiny-" in name
        assert metrics["steps"] == 10
        assert metrics["loss"] < 0.8 * float(re.search(r"loss: +(\S+)", outcome.log(name))[1])
    for family in ("llama3", "deepseek_v3"):
        fp8, bf16 = (trained[f"torchtitan[{family}-tiny-{precision}]"]["loss"] for precision in ("FP8", "BF16"))
        assert 0 < abs(fp8 - bf16) < 0.2
    rows = summary(outcome.folder).values()
    assert Counter((row["GPU"].endswith("-rehearsal"), row["status"]) for row in rows) == {(True, "passed"): 11}
