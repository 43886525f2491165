import shutil

import pytest

from rigrun.load.loader import load_suite
from tests.support.needs import PROJECT, need_program

STANDIN = PROJECT / "suites/common/dipu/rehearsal/standin"


def test_the_three_suites_share_one_rehearsal():
    names = ("dipu-camb", "dipu-ascend", "dipu-cuda")
    specs = [load_suite(name, PROJECT / "suites" / name / "rehearsal/suite.yaml").spec for name in names]
    assert specs[0] == specs[1] == specs[2]
    assert specs[0].sources["standin"].path == STANDIN


@pytest.mark.rehearsal
def test_it_passes_on_the_lab_and_catches_a_broken_operator_and_an_untested_line(lab_rig):
    need_program("g++")
    lab_rig.use_bundled_suites()
    good = lab_rig.run("--rehearse", "--cluster", "camb", suite="dipu-camb")
    assert good.status == 0, good.output
    assert good.report["rehearsal"]
    assert good.jobs["coverage"]["metrics"] == {"total_percent": 100}

    copy = shutil.copytree(STANDIN, lab_rig.path / "standin")
    text = (copy / "src/ops.cpp").read_text()

    def rehearse(source):
        (copy / "src/ops.cpp").write_text(source)
        outcome = lab_rig.run("--rehearse", "--source", f"standin={copy}", suite="dipu-cuda")
        assert outcome.status == 1, outcome.output
        return outcome, {name: verdict for name, verdict in outcome.verdicts.items() if verdict != "passed"}

    _, wrong = rehearse(text.replace("in[i] < 0 ? 0 : in[i]", "in[i]"))
    assert wrong == {"standin-tests": "tests", "standin-one-iter": "threshold"}
    untested, wrong = rehearse(text + "int untested() { return 1; }\n")
    assert wrong == {"coverage": "threshold"}
    assert untested.jobs["coverage"]["metrics"]["changed_percent"] == 0
    assert f"src/ops.cpp: never ran {len(text.splitlines()) + 1}" in untested.output
