import hashlib
import json
import re

import pytest

from rigrun.errors import UserError
from rigrun.sweep import matrix
from rigrun.sweep.arguments import UsageError
from tests.support.needs import need_shared


@pytest.mark.parametrize("number", range(50))
def test_recorded_command_lines_give_upstreams_rows(number):
    data = need_shared("data/sweep")
    golden = json.loads((data / "goldens.json").read_text())[number]
    if not golden["rows"]:
        with pytest.raises(UserError, match="leaves no rows" if golden["exit"] == 0 else None) as error:
            matrix.generate(golden["args"], (data / "configs").joinpath)
        assert isinstance(error.value, UsageError) == (golden["exit"] == 2)
        return
    rows = matrix.generate(golden["args"], (data / "configs").joinpath)
    canonical = json.dumps(rows, sort_keys=True, separators=(",", ":"))
    assert (len(rows), hashlib.sha256(canonical.encode()).hexdigest()) == (golden["rows"], golden["sha256"])
    if "output" in golden:
        assert json.dumps(rows) == json.dumps(json.loads((data / golden["output"]).read_text()))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("full-sweep", [4, 8, 16, 24, 3, 1, [8, 16, 32, 40]]),
        ("full-sweep --step=3", [4, 12, 16, 24, 3, 1, [8, 24, 40]]),
        ("full-sweep --min-conc 5", [5, 10, 16, 24, [8, 16, 32, 40]]),
        ("full-sweep --max-conc 2", [2, 2, 1, [2]]),
        ("full-sweep --max-tp 1", [1, [8, 16, 32, 40]]),
        ("runner-model-sweep --runner-type box", [3, 3, 3]),
        ("runner-model-sweep --runner-type rack", [[8]]),
        ("runner-model-sweep --runner-type rack --conc 0", [[0]]),
        ("test-config --config-keys l* tiny-fp8-box-vllm * --conc 3 16", [[16], 16, 3]),
    ],
)
def test_lists_and_ranges_work_for_both_kinds_of_entry(configs, line, expected):
    assert configs.column("conc", line) == expected


def test_other_lengths_are_named_by_their_numbers(configs):
    row = configs.rows("full-sweep --max-tp 1")[0]
    assert (row["exp-name"], row["max-model-len"]) == ("tiny_32_16", 248)


def test_a_row_for_a_node_remembers_its_runner_type(configs):
    words = ["full-sweep", "--config-files", "c.yaml", "--runner-node-filter", "b_0"]
    chosen = matrix.select(words, configs.folder.joinpath)
    assert {(row["runner"], key, kind) for row, key, kind in chosen} == {("box-b_0", "tiny-fp8-box-vllm", "box")}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("full-sweep --model-prefix tinny", "--model-prefix tinny leaves no rows. Nearest values: tiny-fp8-box-vllm"),
        ("full-sweep --precision FP8", "--precision FP8 leaves no rows. Nearest values: fp8, fp4"),
        ("full-sweep --prec fp8 --frame sglang", "sglang leaves no rows after --precision fp8. Nearest values: vllm."),
        ("full-sweep --runner-type spare", "--runner-type spare leaves no rows"),
        ("full-sweep --runner-type bx", "Did you mean 'box'?"),
        ("full-sweep --runner-type box --multi", "--multi-node leaves no rows after --runner-type box"),
        ("full-sweep --runner-node-filter box-b_1", "box-b_1 leaves no rows. Nearest values: box-"),
        ("full-sweep --seq-len 8k1k", "--seq-lens 8k1k leaves no rows. Nearest values: 1k1k"),
        ("full-sweep --single --seq-len 1k1k --max-tp 1", "Their tp values: 2, 4."),
        ("full-sweep --single --max-ep 0", "--max-ep 0 leaves no rows"),
        ("full-sweep --min-conc 41", "--min-conc 41 leaves no rows. The highest is 40."),
        ("full-sweep --evals-only", "--evals-only leaves no rows. Only single-node rows of 1k8k"),
        ("test-config --config-keys l* --conc 9", "--conc 9 leaves no rows. Their concurrencies: 8, 16, 32, 40."),
    ],
)
def test_an_empty_selection_names_its_cause(configs, line, message):
    with pytest.raises(UserError, match=re.escape(message)):
        configs.rows(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("full-sweep --step-size 1", "must be 2 or more"),
        ("full-sweep --step-size -2", "must be 2 or more"),
        ("full-sweep --presision fp8", "Did you mean '--precision'?"),
        ("fullsweep", "Did you mean 'full-sweep'?"),
        ("runner-model-sweep --runner-type box rack", "unknown argument 'rack'"),
    ],
)
def test_bad_usage_is_refused_before_any_file_is_read(configs, line, message):
    configs.file.unlink()
    with pytest.raises(UsageError, match=re.escape(message)):
        configs.rows(line)


@pytest.mark.parametrize(
    ("line", "notice"),
    [
        ("full-sweep --min-conc 5", "--min-conc 5 invents concurrencies that the rows' configs do not have: 5, 10."),
        ("full-sweep --max-ep 2", "their ep of 4 becomes 2"),
        ("full-sweep --precision fp8 fp9", "--precision fp9 selects nothing"),
        ("full-sweep --run-evals", "--run-evals marks no row"),
        ("runner-model-sweep --runner-type box --conc 7", "--conc 7 invents"),
        ("test-config --config-keys * --runner-node-filter a", "ignores --runner-node-filter"),
    ],
)
def test_a_surprising_filter_says_so(configs, capsys, line, notice):
    configs.rows(line)
    assert notice in capsys.readouterr().err


def test_a_filter_that_only_drops_is_silent(configs, capsys):
    configs.rows("full-sweep --min-conc 8 --max-conc 32 --max-ep 4")
    assert capsys.readouterr().err == ""


def test_too_many_rows_are_refused(configs):
    configs.edit("[24, 3]", str(list(range(1, 1001))))
    (configs.folder / ".github/configs/runners.yaml").write_text(f"box: {[f'n{n}' for n in range(5000)]}")
    with pytest.raises(UserError, match="limit of 100,000 rows"):
        configs.rows("full-sweep --runner-node-filter n")
