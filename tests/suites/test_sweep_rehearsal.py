import json
import runpy

import pytest

from tests.support.needs import PROJECT
from tests.support.rehearsals import prepare_rehearsals

REHEARSAL = PROJECT / "suites/e2e-sweep/rehearsal"
JOB = "serve-smollm2-135m_32_16"


def plan(rig, *words):
    rig.use_bundled_suites()
    return rig.run("--rehearse", "--dry-run", "--json", *words, suite="e2e-sweep")


def test_its_own_words_choose_the_points_of_one_job(rig):
    outcome = plan(rig, "--conc", "4", "2")
    assert outcome.status == 0, outcome.output
    jobs = {job["name"]: job for job in json.loads(outcome.stdout)["jobs"]}
    assert set(jobs) == {"venv", "fetch-model", JOB}
    assert [(row["conc"], row["run-eval"]) for row in json.loads(jobs[JOB]["env"]["ROWS"])] == [(2, False), (4, True)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("full-sweep", "--config-files", "c.yaml"), "takes --conc, --isl and --osl, not 'full-sweep'"),
        (("--conc", "0"), "argument --conc: invalid positive value"),
        (("--osl", "8192"), "need 8424 tokens"),
    ],
)
def test_a_row_that_it_cannot_serve_is_refused(rig, words, message):
    outcome = plan(rig, *words)
    assert outcome.status != 0
    assert message in outcome.output


def test_an_answer_of_another_length_is_not_completed(monkeypatch):
    monkeypatch.setenv("JOB_DIR", "unused")
    monkeypatch.setenv("MODEL", "m")
    raw_result = runpy.run_path(REHEARSAL / "benchmark.py")["raw_result"]
    times = {"time_to_first_token_ms": 100, "inter_token_latency_ms": 50, "request_latency": 1}
    answers = [{"prompt_tokens": isl, "output_tokens": osl, **times} for isl, osl in [(32, 16), (32, 15), (31, 16)]]
    benchmark = {"requests": {"successful": answers}, "config": {"strategy": {"streams": 2}}, "duration": 2}
    result = raw_result(benchmark, isl=32, osl=16, requests=4)
    assert (result["completed"], result["num_prompts"], result["total_token_throughput"]) == (1, 4, 24)


@pytest.mark.slow
@pytest.mark.rehearsal
def test_the_rehearsal_really_serves_times_and_scores(rig):
    prepare_rehearsals(rig)
    outcome = rig.run("--rehearse", suite="e2e-sweep", timeout=880)
    assert outcome.status == 0, outcome.output
    assert outcome.report["rehearsal"]
    assert outcome.verdicts == dict.fromkeys(["venv", "fetch-model", JOB], "passed")

    def closing(name):
        return json.loads((outcome.folder / name).read_text())

    points = closing("agg_bmk.json")
    assert [(point["conc"], point["isl"], point["osl"]) for point in points] == [(1, 32, 16), (2, 32, 16), (4, 32, 16)]
    measured = json.loads((outcome.files(JOB) / "guidellm/benchmarks.json").read_text())["benchmarks"]
    for point, benchmark in zip(points, measured, strict=True):
        guidellm = {name: value.get("successful") for name, value in benchmark["metrics"].items() if value}
        assert guidellm["request_concurrency"]["max"] == point["conc"]
        assert guidellm["output_token_count"]["total_sum"] == 8 * 16
        assert point["tput_per_gpu"] == pytest.approx(8 * 48 / benchmark["duration"])
        assert point["mean_tpot"] * 1000 == pytest.approx(guidellm["inter_token_latency_ms"]["mean"])
    prompts = {request["request_args"] for benchmark in measured for request in benchmark["requests"]["successful"]}
    assert len(prompts) == 24  # so none was served from the prefix cache
    ((name, curve),) = outcome.jobs[JOB]["curves"].items()
    assert " against " in name
    assert curve == [[point["median_intvty"], point["tput_per_gpu"]] for point in points]

    (score,) = closing("agg_eval_all.json")
    assert (score["task"], score["conc"], score["n_eff"]) == ("capitals", 4, 12)
    assert score["score"] >= 0.75
    assert "rehearsal" in (outcome.folder / "sweep.md").read_text()
    assert all(hardware.endswith("(rehearsal)") for hardware in closing("run_stats.json"))
