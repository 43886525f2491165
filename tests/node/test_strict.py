import os
import subprocess

import pytest

from rigrun.node.shell import bash
from rigrun.node.strict import strict


def goes_on(text):
    done = subprocess.run(bash(strict(f"{text}\necho went on")), capture_output=True, text=True, check=False)
    assert ("went on" in done.stdout) == (done.returncode == 0)
    return done.returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        "a=$(false; echo 1)",
        'echo "$(false)"',
        "export A=$(cat /no/such/file)",
        "f() { local a=$(false); }; f",
        "for a in $(ls /no/such/folder); do :; done",
        "echo `false`",
        'echo "$(echo "$(false)")"',
        'echo "$(false | cat)"',
        'echo "$(exit 3)"',
        "die() { echo why >&2; exit 1; }; export A=$(true && die)",
        "trap 'echo line $LINENO >&2' ERR; for test in $(cat /no/such/list); do :; done",
        'trap : INT ERR; trap - ERR; echo "$(false)"',
        'cat <<<"$(no-such-program)"',
        "for shard in 08; do echo $((1 + shard)); done",
    ],
)
def test_a_failure_inside_a_substitution_ends_the_job(text):
    assert not goes_on(text)


@pytest.mark.parametrize(
    "text",
    [
        'echo "$(false || true)"',
        "a=$(false) || true",
        "if [[ -z $(grep x /dev/null) ]]; then :; fi",
        'set +e; echo "$(false)"; a=$(false); set -e',
        "(false) || true",
        'a=$(exit 3) || test $? = 3; echo "$(exit 0)" "$(true; exit)"',
        'echo "$([[ -n ${FLAG-} ]] && echo --flag)"',
        "(false; true) & wait $! || true",
        'echo "$(yes | head -1)"',
        "shopt -s extglob\necho @(a|b) # a comment",
    ],
)
def test_one_that_the_job_handles_does_not(text):
    assert goes_on(text)


def test_exec_does_not_escape_it(rig):
    rig.suite({"j": {"run": 'exec echo "$(false)"'}, "handled": {"run": 'set +e; echo "$(set -e; false)"; true'}})
    assert rig.run().verdicts == {"j": "exit", "handled": "passed"}


def test_nor_does_one_in_a_script_that_it_sources(tmp_path):
    (tmp_path / "setup.sh").write_text('export FOUND="$(type -P no-such-program)$(exit 1)"\n')
    assert goes_on(f"source {os.fspath(tmp_path)}/setup.sh")


def test_a_trap_that_a_sourced_script_sets_leaves_the_rule_in_force(tmp_path):
    (tmp_path / "lib.sh").write_text(f"trap 'echo $? >{tmp_path}/trapped' ERR; f() {{ return 3; }}\n")
    assert goes_on(f"set -u -- a; source {tmp_path}/lib.sh; source {tmp_path}/lib.sh; f || test $1 = a")
    assert not goes_on(f'source {tmp_path}/lib.sh; echo "$(f)"')
    assert (tmp_path / "trapped").read_text() == "3\n"


@pytest.mark.parametrize(
    "text",
    [
        "exit 3",
        "(exit 3) || exit",
        "trap 'true; exit' EXIT; exit 3",
        "(exit 3; true)",
        "trap 'exit $(($? + 2))' ERR; false",
    ],
)
def test_an_exit_keeps_its_status(text):
    assert subprocess.run(bash(strict(text)), check=False).returncode == 3
