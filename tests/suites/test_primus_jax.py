"""The hardware suite against stand-ins for Primus and its machine, and the real rehearsal."""

import json
import re

import pytest

from tests.standins.primus.machine import FIGURES, TOKEN, Machine, summary
from tests.support.needs import lacking, need_shared
from tests.support.rehearsals import prepare_rehearsals
from tests.support.repos import commit

INTERFACES = ("IP_INTERFACE", "NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME")


def test_the_cases_are_the_workflow_s(rig):
    workflow = need_shared("workflows/primus.txt").read_text()
    rig.use_bundled_suites()
    plan = json.loads(rig.run("--no-rehearse", "--dry-run", "--json", suite="primus-jax").stdout)
    cases = [job for job in plan["jobs"] if job["name"] not in ("venv", "cases")]
    models = re.findall(r"examples/maxtext/configs/MI300X/(\S+)-pretrain.yaml", workflow)
    assert sorted(job["name"] for job in cases) == sorted(f"maxtext[{model}]" for model in models)
    assert {(job["devices"], job["timeout_s"], *job["needs"]) for job in cases} == {(8, 7200, "venv")}


def test_every_case_runs_as_the_workflow_calls_it_and_is_published_in_its_layout(rig):
    machine = Machine(rig, "primus-jax")
    faults = {"llama2_7B": "short", "llama3_8B": "nan"}
    for model, fault in faults.items():
        machine.spoil(f"maxtext-{model}", fault)
    outcome = rig.run()
    assert outcome.status != 0
    wrong = {name: verdict for name, verdict in outcome.verdicts.items() if verdict != "passed"}
    assert wrong == {"maxtext[llama2_7B]": "incomplete", "maxtext[llama3_8B]": "nan"}
    [build] = machine.builds()
    assert build["env"]["PRIMUS_TURBO_FRAMEWORK"] == "JAX"
    assert "HF_TOKEN" not in build["env"]

    assert rig.invoke("publish", "--run", outcome.folder, "--to", "published").status == 0
    [gpu] = (rig.path / "published").glob("20??????/mi325x")
    calls, rows = machine.calls(), summary(gpu / "s")
    assert (len(calls), calls.keys()) == (7, rows.keys())
    for case, call in calls.items():
        model = case.removeprefix("maxtext-")
        command = f"direct --log_file logs/maxtext/{model}.log -- train pretrain"
        assert call["arguments"] == f"{command} --config examples/maxtext/configs/MI300X/{model}-pretrain.yaml".split()
        assert [call["env"][name] for name in (*INTERFACES, "HF_TOKEN")] == ["eth0", "eth0", "eth0", TOKEN]
        assert {"loguru", "torchdata"} <= call["packages"].keys()  # the pin's CLI would install them in each case
        figures = ",,,,failed" if model in faults else "6000.0,3.0,,300.0,passed"
        assert ",".join(rows[case][column] for column in (*FIGURES, "status")) == figures
        assert "hooks begin, with the token ***\n" in (gpu / "maxtext" / f"{model}.log").read_text()


def test_main_s_renamed_configs_are_found_and_need_no_torch(rig):
    machine = Machine(rig, "primus-jax")
    machine.move_main()
    commit(machine.primus, {"examples/maxtext/configs/MI300X/llama3_8B-bf16-pretrain.yaml": None})
    outcome = rig.run("--source", "primus=@main", "--only", "*llama2_7B*", "--only", "*llama3_8B*", "--only", "cases")
    passed = dict.fromkeys(["venv", "cases", "maxtext[llama2_7B]"], "passed")
    assert outcome.verdicts == passed | {"maxtext[llama3_8B]": "exit"}
    assert "must name one config for llama3_8B" in outcome.log("maxtext[llama3_8B]")
    call = machine.calls()["maxtext-llama2_7B"]
    assert call["arguments"][-1] == "examples/maxtext/configs/MI300X/llama2_7B-bf16-pretrain.yaml"
    assert (call["turbo"], "torch" in call["packages"]) == (machine.later_turbo, False)


@pytest.mark.slow
@pytest.mark.rehearsal
def test_the_rehearsal_really_trains(rig):
    prepare_rehearsals(rig)
    outcome = rig.run("--rehearse", suite="primus-jax", timeout=580)
    if "has no Python 3.12" in outcome.output:
        lacking("Python 3.12, which `uv python install 3.12` provides")
    assert outcome.status == 0, outcome.output
    assert outcome.report["rehearsal"]
    rows = summary(outcome.folder)
    assert rows.keys() == {f"maxtext-{family}-tiny" for family in ("llama2", "llama3", "mixtral", "deepseek_v2")}
    losses = set()
    for row in rows.values():
        assert (row["GPU"], row["status"]) == ("cpu-rehearsal", "passed")
        job = outcome.jobs[f"maxtext[{row['Model']}]"]
        curve = [loss for _, loss in job["curves"]["loss"]]
        assert len(curve) == 10
        assert curve[-1] < 0.8 * curve[0]
        losses.add(curve[-1])
    assert len(losses) == 4  # so they are four different models
