import json

import pytest

from rigrun.errors import UserError
from rigrun.sweep.environment import environment
from rigrun.sweep.evals import read_scores, score_problem
from rigrun.sweep.files import ResultError
from rigrun.sweep.points import process, read_points
from rigrun.sweep.tables import write_tables
from tests.support.needs import need_shared

RAW = {
    "model_id": "org/tiny",
    "max_concurrency": 4,
    "num_prompts": 40,
    "completed": 40,
    "total_token_throughput": 900.0,
    "output_throughput": 100.0,
    "median_ttft_ms": 50.0,
    "median_tpot_ms": 20.0,
    "std_tpot_ms": 0.0,
    "median_e2el_ms": 3000.0,
}


@pytest.fixture
def single(configs):
    return configs.rows()[0]


@pytest.fixture
def multi(configs):
    return configs.rows()[-1]


def recorded(name):
    return json.loads(need_shared(f"data/sweep/results/{name}.json").read_text())


def row_of(env):
    def workers(side):
        counts = {key: int(env[f"{side}_{key.upper()}"]) for key in ("tp", "ep")}
        return counts | {"dp-attn": json.loads(env[f"{side}_DP_ATTN"]), "num-worker": int(env[f"{side}_NUM_WORKERS"])}

    row = {key: env[key.upper().replace("-", "_")] for key in ("image", "model-prefix", "framework", "precision")}
    row |= {key: json.loads(env[key.upper()]) for key in ("isl", "osl", "disagg")} | {
        "spec-decoding": env["SPEC_DECODING"]
    }
    if "IS_MULTINODE" in env:
        return row | {"prefill": workers("PREFILL"), "decode": workers("DECODE")}
    return row | {"tp": int(env["TP"]), "ep": int(env["EP_SIZE"]), "dp-attn": json.loads(env["DP_ATTENTION"])}


def write(folder, name, content):
    (folder / name).write_text(json.dumps(content))


def evaluate(row, folder, values, **more):
    write(folder, "results_1.json", {"lm_eval_version": "0.4", "results": {"sums": values}, **more})
    return read_scores(row, "box", folder)


def test_a_single_node_environment(single):
    env = environment(single, "box-a_0", "box")
    assert env["RESULT_FILENAME"] == "tiny_1k1k_fp8_vllm_tp2-ep1-dpafalse_disagg-false_spec-none_conc4_box-a_0"
    assert [env[name] for name in ("TP", "CONC", "RUN_EVAL", "MAX_MODEL_LEN")] == ["2", "4", "false", "2248"]


def test_a_multi_node_environment(multi):
    env = environment(multi, "rack-a_0", "rack")
    assert env["RESULT_FILENAME"] == (
        "large_1k1k_fp4_sglang_prefill-tp8-ep1-dpfalse-nw1_decode-tp4-ep4-dptrue-nw2"
        "_disagg-true_spec-none_conc8x16x32x40_rack-a_0"
    )
    assert [env[name] for name in ("CONC_LIST", "DECODE_DP_ATTN", "FLAGS")] == ["8 16 32 40", "true", "a b=*"]


def test_a_row_that_could_give_no_result_is_refused(single, multi):
    settings = [multi | {"decode": multi["decode"] | {"additional-settings": [text]}} for text in ("A", "$(a)=1")]
    for row in (single | {"disagg": True}, single | {"conc": 0}, *settings):
        with pytest.raises(UserError, match=row["exp-name"]):
            environment(row, "node", "box")


@pytest.mark.parametrize("name", ["single-node", "multi-node", "multi-node-uneven"])
def test_recorded_results_are_reproduced(name):
    env = recorded(f"{name}.env")
    gpus = tuple(int(env[key]) for key in ("PREFILL_GPUS", "DECODE_GPUS") if key in env)
    result = process(recorded(f"{name.removesuffix('-uneven')}.raw"), row_of(env), env["RUNNER_TYPE"], gpus)
    assert json.dumps(result) == json.dumps(recorded(f"{name}.processed"))


def test_a_recorded_run_of_failed_requests_is_incomplete():
    with pytest.raises(ResultError, match="0 of 640 requests completed"):
        process(recorded("all-failed.raw"), row_of(recorded("all-failed.env")), "box")


def test_a_zero_deviation_has_no_inverse(single):
    result = process(RAW, single, "box")
    assert (result["std_intvty"], result["median_intvty"], result["input_tput_per_gpu"]) == (None, 50, 400)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (RAW | {"completed": 39}, "incomplete"),
        (RAW | {"completed": 0, "num_prompts": 0}, "incomplete"),
        (RAW | {"output_throughput": 0}, "no-results"),
        (RAW | {"total_token_throughput": float("inf")}, "no-results"),
        (RAW | {"median_tpot_ms": float("nan")}, "no-results"),
        (RAW | {"max_concurrency": 8}, "no-results"),
        ({key: value for key, value in RAW.items() if key != "median_ttft_ms"}, "no-results"),
        ({}, "no-results"),
        ([], "no-results"),
    ],
)
def test_a_bad_result_fails_its_point(single, tmp_path, content, reason):
    write(tmp_path, "r.json", content)
    (point,) = read_points(single, "box", tmp_path, "r")
    assert (point.result, point.problem.reason) == (None, reason)


def test_a_multi_node_row_needs_one_result_for_each_concurrency(multi, tmp_path):
    for name, conc in (("a", 8), ("b", 16), ("c", 16)):
        write(tmp_path, f"r_{name}_gpus_18_ctx_8_gen_10.json", RAW | {"max_concurrency": conc})
    write(tmp_path, "r_without_counts.json", RAW | {"max_concurrency": 32})
    good, *bad = read_points(multi, "rack", tmp_path, "r")
    assert [good.result[f"{kind}tput_per_gpu"] for kind in ("", "output_", "input_")] == [50, 10, 100]
    assert [(point.conc, point.problem.message[:2]) for point in bad] == [(16, "2 "), (32, "no"), (40, "no")]


def test_a_cut_off_file_is_named(single, tmp_path):
    (tmp_path / "r.json").write_text('{"completed": 4')
    assert "r.json cannot be read: Expecting" in read_points(single, "box", tmp_path, "r")[0].problem.message


def test_the_recorded_eval_is_reproduced(single):
    row = single | {"model-prefix": "smollm2", "framework": "llama.cpp", "precision": "Q8_0", "tp": 1}
    scores = read_scores(row, "cpu", need_shared("data/sweep/results"))
    assert json.dumps(scores) == json.dumps(recorded("eval.processed"))


def test_a_task_without_filters_has_a_score_and_a_floor(single, tmp_path):
    (score,) = evaluate(single, tmp_path, {"alias": "sums", "acc,none": 0.5, "acc_stderr,none": "N/A"})
    assert (score["score"], score["score_name"], score["score_se"]) == (0.5, "acc", None)
    assert score_problem(score, 0.5) is None
    assert score_problem(score, 0.51).reason == "threshold"


def test_the_newest_eval_counts(single, tmp_path):
    write(tmp_path, "results_2.json", {"lm_eval_version": "0.4", "date": 1, "results": {"sums": {"acc,none": 1}}})
    assert evaluate(single, tmp_path, {"acc,none": 0}, date=2)[0]["score"] == 0


def test_an_eval_without_a_score_fails(single, tmp_path):
    with pytest.raises(ResultError, match="left no"):
        read_scores(single, "box", tmp_path)
    with pytest.raises(ResultError, match="no task"):
        evaluate(single, tmp_path, {})
    (score,) = evaluate(single, tmp_path, {"acc,none": float("nan")})
    assert score_problem(score).reason == "no-results"


def test_tables_are_sorted_and_keep_text_as_text(single, multi, tmp_path):
    results = [process(RAW, multi, "rack", (8, 8))]
    results += [process(RAW | {"max_concurrency": n, "model_id": "a|b\n<i>"}, single, "box") for n in (16, 4)]
    page = write_tables(tmp_path, results, evaluate(single, tmp_path, {"acc,none": 0.5}), rehearsal=True)
    assert [result["conc"] for result in json.loads((tmp_path / "agg_bmk.json").read_text())] == [4, 16, 4]
    assert json.loads((tmp_path / "agg_eval_all.json").read_text())[0]["score"] == 0.5
    assert (tmp_path / "sweep.md").read_text() == page
    assert r"| tiny | a\|b &lt;i\> | box |" in page
    assert "| 4 | 50.0000 | 20.0000 | 50.0000 | 3.0000 | 450.0000 | 50.0000 | 400.0000 |" in page
    assert all(text in page for text in ("rehearsal", "## Multi-node results", "| sums | 0.5000 |"))


def test_the_files_exist_when_nothing_passed(tmp_path):
    assert write_tables(tmp_path, [], []) == "No result passed.\n"
    assert json.loads((tmp_path / "agg_bmk.json").read_text()) == []
