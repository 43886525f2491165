import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rigrun.judge.junit import Case, write_cases


@pytest.fixture
def report(tmp_path):
    write_cases(tmp_path / "a.xml", "unit", [Case("t")] * 9)
    write_cases(tmp_path / "b.xml", "unit", [Case("bad", status="failed", message="boom ✗")])
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    environment["PYTHONIOENCODING"] = "ascii"

    def report(*arguments):
        command = [Path(sys.executable).with_name("rigrun"), "report", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)

    return report


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--junit", "a.xml"], 0, "OK: success rate 100%, 9 passed"),
        (["--junit", "a.xml", "--junit", "b.xml"], 1, "boom"),
        (["--junit", "*.xml", "--min-rate", "0.9"], 0, "excuses 1 failed test"),
        (["--junit", ".", "--min-rate", "90.5%"], 1, "below the minimum of 90.5%"),
        (["--junit", "a.xml", "--expect", "unti"], 1, "Did you mean 'unit'?"),
        (["--junit", "none/*.xml"], 1, "matches no JUnit file"),
    ],
)
def test_the_exit_status_is_the_verdict(report, tmp_path, arguments, status, said):
    result = report(*arguments, "--out", "out")
    assert (result.returncode, result.stderr) == (status, "")
    assert said in result.stdout
    assert json.loads((tmp_path / "out/report.json").read_text())["ok"] == (status == 0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "--junit"),
        (["--junit", "a.xml", "--min-rate", "98"], "from 0 to 1"),
        (["--junit", "a.xml", "--min-rate", "nan"], "from 0 to 1"),
        (["--junit", "a.xml", "--out", "b.xml"], "cannot be written"),
    ],
)
def test_a_mistake_is_one_message(report, arguments, said):
    result = report(*arguments)
    assert result.returncode == 2
    assert said in result.stderr
    assert len(result.stderr.splitlines()) == 1
