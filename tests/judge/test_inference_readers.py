"""The readers of benchmarks, perplexities and answers: on the real tools' output, and on spoilt copies of it."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rigrun.errors import UserError
from rigrun.judge.readers import Output, find_reader
from tests.support.needs import need_shared

ANSWERS = ["The capital of the United States is Washington, D.C.", "Yes", "2, 3, 5, 7, 11, 13, 17, 19, 23, 29"]


def real(name):
    [file] = need_shared("data/iree").glob(f"*/{name}")
    return file.read_text()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(reader, log="", file=None, encoding="utf-8", **options):
        folder = tmp_path_factory.mktemp("job")
        (folder / "log").write_text(log)
        if file is not None:
            (folder / "result.json").write_text(file if isinstance(file, str) else json.dumps(file), encoding)
        return find_reader(reader, options)(Output(log=folder / "log", files=folder))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_benchmarks_give_their_mean_real_time(read, encoding):
    reading = read("google_benchmark", file=real("consolidated_benchmark.json"), encoding=encoding, context=["ISL"])
    assert not reading.problem
    assert {name: round(value, 3) for name, value in reading.metrics.items()} == {
        "prefill_bs4_isl_32_ms": 1373.188,
        "prefill_bs4_isl_64_ms": 3113.001,
        "decode_bs4_isl_32_ms": 136.435,
        "decode_bs4_isl_64_ms": 111.194,
    }


def test_one_benchmark_s_file_agrees_with_its_console(read):
    [mean] = read("google_benchmark", file=real("toy-FP8_decode_bs4_isl_64.json")).metrics.values()
    console = read("patterns", real("iree_benchmark_pass.log"), find={"ms": r"real_time_mean +(\S+) ms"})
    assert (round(mean, 3), console.metrics) == (111.194, {"ms": 111})


@pytest.mark.parametrize(
    ("reader", "name", "cause"),
    [
        ("google_benchmark", "consolidated_benchmark_empty.json", "holds no results"),
        ("google_benchmark", "benchmark_truncated_fail.json", "cannot be read"),
        ("google_benchmark", "consolidated_benchmark.json", "the option 'context'"),
        ("google_benchmark", None, "no file"),
        ("serving_benchmark", "offline_serving_truncated_fail.json", "cannot be read"),
        ("serving", "config_attn.json", "responses"),
    ],
)
def test_unusable_files_are_no_results(read, reader, name, cause):
    reading = read(reader, file=name and real(name))
    assert (reading.metrics, reading.problem.reason) == ({}, "no-results")
    assert cause in reading.problem.message


@pytest.mark.parametrize(
    ("row", "metrics"),
    [
        ({"real_time": 1500, "time_unit": "us"}, {"copy_8_ms": 1.5}),
        ({"real_time": 2, "time_unit": "s", "aggregate_name": "mean"}, {"copy_8_ms": 2000}),
        ({"real_time": 0.03, "aggregate_name": "cv"}, {}),
        ({"real_time": 1, "error_message": "no device"}, {}),
        ({"real_time": math.nan}, {}),
        ({"real_time": 0}, {}),
    ],
)
def test_only_a_time_counts(read, row, metrics):
    reading = read("google_benchmark", file={"context": {}, "benchmarks": [{"run_name": "BM_copy/8", **row}]})
    assert (reading.metrics, bool(reading.problem)) == (metrics, not metrics)


@pytest.mark.parametrize(
    ("name", "mean", "prompts"),
    [
        ("perplexity_iree_8b_f8_pass.log", 14.896148, 128),
        ("perplexity_iree_smollm2.log", 8.75243, 4),
        ("perplexity_torch_smollm2.log", 8.770887, 4),
    ],
)
def test_perplexities(read, name, mean, prompts):
    reading = read("perplexity", real(name).replace("\n", "\r\n"))
    assert not reading.problem
    assert reading.metrics == pytest.approx({"perplexity": mean, "prompts": prompts}, abs=1e-6)


@pytest.mark.parametrize(
    ("key", "mean"),
    [
        ("llama3_8B_f16_torch", 12.357288),
        ("llama3_8B_f16_iree", 12.377189),
        ("llama3_8B_f8_iree", 12.543871),
        ("deepseek_v3_torch", 2636.684089),
    ],
)
def test_a_baseline_may_cover_more_prompts(read, key, mean):
    baseline = json.loads(real("baseline_perplexity_scores.json"))[key]
    log = json.dumps({"perplexities": baseline["perplexities"][:4]})
    reading = read("perplexity", log, baseline, baseline="result.json", tolerance=0)
    assert (reading.problem, reading.metrics["perplexity"]) == (None, pytest.approx(mean, abs=1e-6))


@pytest.mark.parametrize(
    ("values", "baseline", "reason"),
    [
        ([10.05, 20], [10, 20], None),
        ([11, 19], [10, 20], "threshold"),  # the mean is right
        ([10, 20], [10, math.inf], "threshold"),
        ([10, math.nan], [10, 20], "nan"),
        ([10, 20], [10], "no-results"),
        ([], [10], "no-results"),
    ],
)
def test_each_prompt_is_held_to_its_baseline(read, values, baseline, reason):
    log = json.dumps({"perplexities": values})
    problem = read("perplexity", log, {"perplexities": baseline}, baseline="result.json").problem
    assert (problem and problem.reason) == reason


def test_noise_answers_nothing_although_a_prompt_holds_its_own_answer(read):
    reading = read("answers", real("run_llm_vmfb_fail.log"), expected=ANSWERS)
    assert (reading.metrics, reading.problem.reason) == ({"right_answers": 0}, "wrong-answer")
    assert len(reading.problem.lines) == 3


@pytest.mark.parametrize(
    ("answer", "is_right"),
    [
        ("Yes", True),
        ("\nAnswer: Yes.", True),
        ("Fire is hot. Yes or No ? Yes", True),
        ("Fire is hot. Yes or No ?", False),
        ("Fire is hot. Yes", False),
        ("Yes or No", False),
        ("Yesterday", False),
        ("", False),
    ],
)
def test_an_echo_is_no_answer(read, answer, is_right):
    log = f"-------- Prompt 1 ----------\nFire is hot. Yes or No ?\n-------- Response 1 --------\n{answer}\n"
    assert (read("answers", log, expected=["Yes"]).problem is None) == is_right
    assert read("answers", log, expected=["Yes", "No"]).problem.reason == "incomplete"


def test_a_served_answer_must_fit_as_a_whole(read):
    reply = real("online_serving_pass.json")
    assert read("serving", file=reply, answer=ANSWERS[0]).metrics == {"right_answers": 1}
    assert read("serving", file=reply, answer="Washington").problem.reason == "wrong-answer"


@pytest.mark.parametrize("text", ["", " \n", "Name a city. Name a city."])
def test_a_served_blank_or_echo_is_wrong(read, text):
    reply = {"responses": [{"prompt": "<|begin_of_text|>Name a city.<|eot_id|>", "responses": [{"text": text}]}]}
    assert read("serving", file=reply).problem.reason == "wrong-answer"


@pytest.mark.parametrize(("latency", "metrics"), [(2, {"requests_per_s_at_4": 1.5, "latency_s_at_4": 2}), (0, {})])
def test_a_load_report_needs_its_rate_and_latency(read, latency, metrics):
    results = [{"Requests per second": 1.5}, {"Latencies": {"mean": latency}}]
    reading = read("serving_benchmark", file={"workers_offline": 4, "benchmark_results": results})
    assert (reading.metrics, bool(reading.problem)) == (metrics, not metrics)


def test_patterns_find_numbers(read):
    assert read("patterns", "loss: 2.5\nloss: nan\n", find={"loss": "loss: ([0-9.]+)"}).problem.reason == "no-results"
    log = real("export_and_compilation_pass.log") + real("config_attn.json")
    find = {"export": r"exporting: (\d+)", "compile": r"compiling: (\d+)", "page": r'device": \[(\d+)'}
    reading = read("patterns", log, find=find | {"stride": r'stride": (\d+)'})
    assert reading.metrics == {"export": 77, "compile": 20, "page": 16384, "stride": 32}
    for spoilt in ("", "took nan", "took long"):
        assert read("patterns", spoilt, find={"time": r"took (\w+)"}).problem.reason == "no-results"


@pytest.mark.parametrize(
    ("reader", "options", "cause"),
    [
        ("patterns", {"find": {"a": "no group"}}, "needs 1"),
        ("serving", {"answer": "("}, "not a regular expression"),
        ("answers", {}, "expected"),
        ("answers", {"expected": ["?"]}, "expected"),
    ],
)
def test_bad_options_are_refused(reader, options, cause):
    with pytest.raises(UserError, match=cause):
        find_reader(reader, options)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.floats(0, 0.99))
def test_output_that_was_cut_short_never_passes(read, share):
    def cut(name):
        return (text := real(name))[: int(share * len(text))]

    assert read("google_benchmark", file=cut("consolidated_benchmark.json"), context=["ISL"]).problem
    assert read("serving", file=cut("online_serving_pass.json")).problem
    assert read("perplexity", cut("perplexity_iree_smollm2.log")).problem
    assert read("answers", cut("run_llm_vmfb_fail.log"), expected=ANSWERS).problem
