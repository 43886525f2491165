"""The rehearsals of iree-llama-fp8 and perplexity, on real amdsharktank, IREE and shortfin. They share one cache."""

import json
import re

import pytest

from tests.support.needs import PROJECT, need_shared
from tests.support.rehearsals import prepare_rehearsals
from tests.support.rig import Rig

pytestmark = [pytest.mark.rehearsal, pytest.mark.xdist_group("iree")]

BUILDS = {"venv", "venv[iree-3.11]", "export-tiny-fp8", "export-tiny-f16", "compile-tiny-fp8", "compile-tiny-f16"}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("iree") / "rig")
    prepare_rehearsals(rig)
    yield rig
    rig.close()


def rehearse(rig, suite):
    outcome = rig.run("--rehearse", suite=suite, timeout=880)
    assert outcome.status == 0, outcome.output
    assert outcome.report["rehearsal"]
    return outcome


@pytest.fixture(scope="module")
def llama(rig):
    return rehearse(rig, "iree-llama-fp8")


@pytest.fixture(scope="module")
def perplexity(rig, llama):
    return rehearse(rig, "perplexity")


def test_a_tiny_llama_is_checked_timed_and_served(llama):
    jobs = BUILDS | {"numerics-tiny-fp8", "benchmark-tiny-fp8", "serve-tiny-f16"}
    assert llama.verdicts == dict.fromkeys(jobs, "passed")
    gaps = llama.jobs["numerics-tiny-fp8"]["metrics"]
    for phase in ("prefill", "decode"):
        assert 0 < gaps[f"{phase}_mean_gap"] < gaps[f"{phase}_max_gap"]
    times = llama.jobs["benchmark-tiny-fp8"]["metrics"]
    assert times.keys() == {f"{phase}_bs4_isl_{length}_ms" for phase in ("prefill", "decode") for length in (32, 128)}
    assert llama.jobs["serve-tiny-f16"]["metrics"] == {"equal_answers": 4}
    service_log = (llama.files("serve-tiny-f16").parent / "service.log").read_text()
    assert re.findall(r"http://([\d.]+):", service_log) == ["127.0.0.1"]


def test_the_closing_files_are_written(llama):
    results = json.loads((llama.folder / "consolidated_benchmark.json").read_text())
    assert sorted(int(result["context"]["ISL"]) for result in results) == [32, 32, 128, 128]
    versions = (llama.folder / "version.txt").read_text()
    assert set(re.findall(r"iree-base-compiler\D+([\d.]+)", versions)) == {"3.9.0", "3.11.0"}


def test_perplexity_is_measured_on_the_same_builds(perplexity):
    measured = {f"{tool}-llama-tiny-{precision}" for tool in ("torch", "iree") for precision in ("fp8", "f16")}
    measured.add("torch-deepseek-tiny")
    assert perplexity.verdicts == dict.fromkeys(BUILDS | measured | {"make-deepseek-tiny"}, "passed")
    assert {name for name, job in perplexity.jobs.items() if job["cached"]} == BUILDS
    metrics = {name: perplexity.jobs[name]["metrics"] for name in measured}
    assert {found["prompts"] for found in metrics.values()} == {4}
    assert len({found["perplexity"] for found in metrics.values()}) == len(measured)


def test_the_deepseek_baseline_agrees_with_upstream_s():
    upstream = next(need_shared("data/iree").rglob("baseline_perplexity_scores.json"))
    ours = PROJECT / "suites/perplexity/rehearsal/baselines/deepseek.json"
    expected = json.loads(upstream.read_text())["deepseek_v3_torch"]["perplexities"]
    assert json.loads(ours.read_text())["perplexities"] == pytest.approx(expected, rel=0.01)


def test_corrupted_weights_turn_red(rig, perplexity):
    """Each of these jobs first zeroes 32 KiB of its own copy of the weights."""
    zero = "dd if=/dev/zero of=model.irpa bs=32K count=1 seek=$(($(stat -c %s model.irpa) >> 16)) conv=notrunc"
    spoilt = {"env": {"BASH_ENV": str(rig.write("corrupt.sh", f"[[ ! -f model.irpa ]] || {zero} status=none"))}}
    red = {
        "iree-llama-fp8": ["numerics-tiny-fp8", "serve-tiny-f16"],
        "perplexity": ["torch-llama-tiny-f16", "iree-llama-tiny-fp8"],
    }
    earlier = {"EARLIER": str(perplexity.files("torch-llama-tiny-fp8"))}
    measured = {"env": earlier, "run": 'cp "$EARLIER"/* "$JOB_DIR"; cat "$JOB_DIR/perplexities.json"'}
    for suite, names in red.items():
        real, jobs = PROJECT / "suites" / suite / "rehearsal", dict.fromkeys(names, spoilt)
        if suite == "perplexity":
            jobs["torch-llama-tiny-fp8"] = measured
        changes = {"files": str(real), "jobs": jobs}
        rig.write(f"suites/{suite}/suite.yaml", {"extends": str(real.with_name("suite.yaml"))})
        rig.write(f"suites/{suite}/rehearsal/suite.yaml", {"extends": str(real / "suite.yaml"), **changes})
    folder, names = rig.path / "corrupted", [name for names in red.values() for name in names]
    options = [*(f"--suite={suite}" for suite in red), *(f"--only={name}" for name in names), f"--out={folder}"]
    outcome = rig.invoke("run", "--rehearse", *options, env={"RIGRUN_SUITES": str(rig.path / "suites")}, folder=folder)
    assert outcome.status == 1, outcome.output
    assert {name: why for name, why in outcome.verdicts.items() if why != "passed"} == dict.fromkeys(names, "threshold")
    assert all(job["cached"] for name, job in outcome.jobs.items() if name in BUILDS)
