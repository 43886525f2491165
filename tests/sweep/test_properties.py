import json
import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from rigrun.errors import UserError
from rigrun.sweep.config import ladder
from rigrun.sweep.environment import concurrencies
from rigrun.sweep.github import write_outputs

FLAGS = "--min-conc --max-conc --max-tp --max-ep --step --conc --runner-type --runner-node-filter --config-keys --prec"
VALUES = ["-1", "0", "1", "3", "9" * 400, "box", "spare", "*", "[?", "fp8", "a_"]


@given(st.integers(1, 10**9), st.integers(0, 10**9), st.integers(2, 100))
def test_a_ladder_climbs_from_start_to_end_in_few_steps(start, span, step):
    values = ladder(start, start + span, step)
    assert (values[0], values[-1]) == (start, start + span)
    assert all(low < high <= low * step for low, high in pairwise(values))
    assert len(values) <= 32


@given(st.integers(1, 40), st.integers(0, 40), st.integers(2, 5))
def test_concurrencies_stay_within_the_limits(unchanged_configs, least, span, step):
    rows = unchanged_configs.rows(f"full-sweep --min-conc {least} --max-conc {least + span} --step-size {step}")
    assert all(least <= conc <= least + span for row in rows for conc in concurrencies(row))


@given(
    st.sampled_from(["full-sweep", "runner-model-sweep --runner-type box", "test-config --config-keys *"]),
    st.lists(st.tuples(st.sampled_from(FLAGS.split()), st.sampled_from(VALUES)).map(" ".join), max_size=3),
)
def test_any_command_line_gives_rows_or_one_message(unchanged_configs, command, flags):
    try:
        outcome = unchanged_configs.rows(" ".join([command, *flags]))
    except UserError as error:
        (outcome,) = str(error).splitlines()
    assert outcome


@given(st.data())
def test_any_damaged_config_gives_rows_or_a_message(tmp_path_factory, unchanged_configs, data):
    configs = type(unchanged_configs)(tmp_path_factory.mktemp("damaged"))
    old = data.draw(st.sampled_from(configs.text.split()))
    configs.edit(old, data.draw(st.sampled_from(["", "~", "[]", "{}", "0", "[[1]]", "{a: 1}", "x:", "-"])))
    try:
        rows = configs.rows()
    except UserError as error:
        rows = re.findall(r"c\.yaml", str(error))
    assert rows


@given(st.integers(0, 600), st.integers(0, 600))
def test_githubs_outputs_hold_every_row_once(tmp_path_factory, singles, multis):
    kinds = {
        "single-node": [{"n": f"{n}\n"} for n in range(singles)],
        "multi-node": [{"prefill": n} for n in range(multis)],
    }
    file = tmp_path_factory.mktemp("github") / "output"
    write_outputs([row for rows in kinds.values() for row in rows], file)
    outputs = {
        name: json.loads(value) for name, value in (line.split("=", 1) for line in file.read_text().splitlines())
    }
    for kind, rows in kinds.items():
        parts = [outputs[name] for name in outputs[f"{kind}-parts"]]
        assert outputs[f"{kind}-config"] == rows[:256]
        assert all(0 < len(part) <= 256 for part in parts)
        assert [row for part in parts for row in part] == rows
