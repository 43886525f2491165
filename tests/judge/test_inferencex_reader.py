import json
import shutil

import pytest

from rigrun.judge.readers import Output, find_reader
from rigrun.sweep.environment import result_name
from tests.support.needs import need_shared


@pytest.fixture
def read(tmp_path):
    def read(sample, conc):
        row = json.loads(need_shared("data/sweep/outputs/seed.json").read_text())[0] | {"conc": conc}
        (tmp_path / "rows.json").write_text(json.dumps([row]))
        raw = need_shared(f"data/sweep/results/{sample}.raw.json")
        shutil.copyfile(raw, tmp_path / f"{result_name(row, row['runner'])}.json")
        return find_reader("inferencex", {})(Output(tmp_path / "log", tmp_path))

    return read


def test_a_real_result_is_a_point_of_the_chart(read):
    reading = read("single-node", 32)
    assert reading.problem is None
    assert list(reading.curves.values()) == [[pytest.approx((1000 / 230.3172, 1256.9732 / 8))]]


@pytest.mark.parametrize(("sample", "reason"), [("all-failed", "incomplete"), ("single-node", "no-results")])
def test_failed_requests_or_another_concurrency_give_no_figures(read, sample, reason):
    reading = read(sample, 64)
    assert (reading.problem.reason, reading.metrics, reading.curves) == (reason, {}, {})


def test_a_job_that_left_nothing_fails(tmp_path):
    assert find_reader("inferencex", {})(Output(tmp_path / "log", tmp_path)).problem.reason == "no-results"
