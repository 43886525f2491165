import subprocess
import sys

import pytest

from tests.support.repos import commit
from tests.support.rig import BIN, wait_for
from tests.support.wheels import wheel

SHOW = "python -c 'import small; print(small.VERSION)'"
COUNT = 'echo built >>"$SCRATCH/builds"'


@pytest.fixture
def wheels(rig):
    rig.cache = rig.path / "the user's cache"
    rig.env = {name: value for name, value in rig.env.items() if not name.startswith(("PIP_", "UV_"))} | {
        "RIGRUN_CACHE": str(rig.cache),
        "UV_CACHE_DIR": str(rig.path / "uv"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(rig.path / "wheels"),
    }
    for version in ("1.0", "2.0"):
        wheel(rig.path / "wheels", "small", version, code="def main(): print('small', VERSION)")
    return rig.path / "wheels"


def suite(rig, jobs, pins="small==1.0", **python):
    rig.write("suites/s/requirements.txt", pins)
    jobs = {name: job if isinstance(job, dict) else {"run": job} for name, job in jobs.items()}
    rig.suite(jobs, python={"requirements": "requirements.txt", **python})


def passed(outcome):
    assert outcome.status == 0, outcome.output
    return outcome


def builds(rig):
    return len((rig.scratch / "builds").read_text().split())


def other_python(rig, *packages):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--copies", rig.path / "vendor env"], check=True)
    python = rig.path / "vendor env/bin/python"
    if packages:
        subprocess.run([BIN / "uv", "pip", "install", "-q", "--python", python, *packages], check=True, env=rig.env)
    rig.clusters(local={"python": str(python)})


def test_a_venv_is_isolated_compiled_and_recorded(rig, wheels):
    script = '"""A docstring."""\nfrom __future__ import annotations\nimport small\nprint("tool", small.VERSION)'
    wheel(wheels, "tool", script=script, requires=["small"])
    rig.write("suites/s/constraints.txt", "small<2\nunused==1")
    rig.write("leak/leaked.py", "")
    absent = 'python -c \'from importlib.util import find_spec as f; assert not (f("leaked") or f("nox"))\''
    jobs = {
        "scripts": 'small; tool; python "$(command -v small)"',
        "alone": f"{absent}; [[ $(type -P nox || true) != {BIN}* ]]",
    }
    suite(rig, jobs, "--pre\n-c constraints.txt\ntool==1.0")
    passed(rig.run(nox=["--install-only"]))
    assert list(rig.cache.glob("builds/*/*/venv/lib/*/site-packages/__pycache__/small.*.pyc"))
    assert [file.stat().st_nlink for file in rig.cache.glob("builds/*/*/venv/lib/*/site-packages/small.py")] == [1]
    caller = {"PYTHONPATH": str(rig.path / "leak"), "VIRTUAL_ENV": str(BIN.parent), "PATH": f"{BIN}:{rig.env['PATH']}"}
    outcome = passed(rig.run(env=caller))
    assert outcome.log("scripts") == "small 1.0\ntool 1.0\nsmall 1.0\n"
    assert outcome.jobs["venv"]["cached"]
    assert outcome.report["provenance"]["packages"]["s/venv"]["small"] == "1.0"


def test_pip_in_a_job_changes_nothing_for_others(rig, wheels):
    def state():
        return {file: file.lstat().st_mtime_ns for file in rig.cache.glob("builds/*/*/venv/**/*")}

    install = '. "$VIRTUAL_ENV/bin/activate"; pip install -q small==2.0'
    suite(rig, {"a": f"{install}; {SHOW}; small", "b": SHOW})
    assert list(passed(rig.run(nox=["--install-only"])).jobs) == ["venv"]
    before = state()
    outcome = passed(rig.run("--jobs", "1"))
    assert outcome.log("a").endswith("2.0\nsmall 2.0\n")
    assert outcome.log("b") == "1.0\n"
    assert state() == before


def test_a_job_can_uninstall_what_its_venv_has(rig, wheels):
    wheel(wheels, "other")
    check = """[[ ! -e $VIRTUAL_ENV/bin/small ]]; python -c 'from importlib import metadata, util; import other
assert not (util.find_spec("small") or any(metadata.distributions(name="small")))'"""
    jobs = {
        "removes": f"echo Small==1.0 >r.txt; python -m pip uninstall -qy -r r.txt; {check}",
        "child": {"from": "removes", "run": f"{check}; pip install -q small==2.0; {SHOW}"},
        "stranger": {"needs": "removes", "run": SHOW},
    }
    suite(rig, jobs, "small==1.0\nother==1.0")
    outcome = passed(rig.run())
    assert (outcome.log("child"), outcome.log("stranger")) == ("2.0\n", "1.0\n")


def test_only_a_change_or_a_request_rebuilds(rig, wheels):
    suite(rig, {"a": SHOW}, setup=COUNT)
    passed(rig.run())
    suite(rig, {"a": f"{SHOW}; true"}, "# a comment\nsmall==1.0\n\n", setup=COUNT)
    passed(rig.run())
    assert builds(rig) == 1
    suite(rig, {"a": SHOW}, "small==2.0", setup=COUNT)
    assert passed(rig.run()).log("a") == "2.0\n"
    passed(rig.run(nox=["--reuse-venv=never"]))
    passed(rig.run())
    assert builds(rig) == 3
    other_python(rig)
    passed(rig.run())
    assert builds(rig) == 4


def test_a_local_wheel_that_is_built_again_is_installed_again(rig, wheels):
    suite(rig, {"a": "own"}, "dist/own-1.0-py3-none-any.whl")
    for word in ("first", "second"):
        wheel(rig.path / "suites/s/dist", "own", code=f"def main(): print({word!r})")
        assert passed(rig.run()).log("a") == f"{word}\n"


def test_an_interrupted_build_is_not_reused_and_two_runs_build_once(rig, wheels):
    wait = 'test ! -e "$VIRTUAL_ENV/half"; touch "$VIRTUAL_ENV/half"; until [ -e "$SCRATCH/go" ]; do sleep .05; done'
    suite(rig, {"a": SHOW}, setup=f"{COUNT}; {wait}")
    first = rig.start()
    wait_for(lambda: list(rig.cache.glob("builds/*/*/venv/half")))
    first.process.terminate()
    assert first.wait().status != 0
    runs = [rig.start(), rig.start()]
    wait_for(lambda: all(list(run.folder.glob("jobs/s/venv/1/status")) for run in runs))
    (rig.scratch / "go").touch()
    assert sorted(passed(run.wait()).jobs["venv"]["cached"] for run in runs) == [False, True]
    assert builds(rig) == 2


def test_a_pin_that_cannot_be_installed_blocks_the_jobs(rig, wheels):
    suite(rig, {"a": SHOW}, "small==3.0")
    outcome = rig.run()
    assert outcome.verdicts == {"venv": "exit", "a": "blocked"}
    assert "small==3.0" in outcome.log("venv")


def test_a_missing_interpreter_is_named(rig, wheels):
    suite(rig, {"a": SHOW}, version="3.99")
    outcome = rig.run()
    assert outcome.status != 0
    assert "no Python 3.99" in outcome.output


def test_vendor_packages_show_through_and_are_never_replaced(rig, wheels):
    launcher = "def main():\n    import small\n    print(VERSION, small.VERSION)"
    other_python(rig, wheel(rig.path / "vendor", "fire", "1.0+rocm", code=launcher))
    wheel(wheels, "fire", "2.0")
    wheel(wheels, "addon", requires=["fire"])
    wheel(wheels, "greedy", requires=["fire>=2"])
    jobs = {"launch": "fire", "pip": "if pip install -q greedy; then exit 1; fi; fire"}
    suite(rig, jobs, "small==1.0\naddon==1.0", vendor=["fire"])
    outcome = passed(rig.run())
    assert outcome.log("launch") == "1.0+rocm 1.0\n"
    assert outcome.log("pip").endswith("1.0+rocm 1.0\n")
    assert "conflict" in outcome.log("pip")
    assert outcome.report["provenance"]["packages"]["s/venv"]["fire"] == "1.0+rocm"

    suite(rig, jobs, "", vendor=["fire"], setup=f"'{BIN}/uv' pip install --no-index '{wheels}'/fire-2.0*")
    assert "replaced the cluster's own fire" in rig.run().log("venv")


def test_set_up_can_link_a_source_and_the_sites_pip_file_applies(rig, wheels):
    spawns = """
import multiprocessing, linked
def square(number): return number * number
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool: print(pool.map(square, [linked.N]))"""
    wheel(wheels, "spawns", script=spawns)
    del rig.env["PIP_NO_INDEX"], rig.env["PIP_FIND_LINKS"]
    site = rig.write("pip.conf", f"[global]\nno-index = true\n[install]\nfind-links =\n    {wheels}\n")
    rig.write("suites/s/requirements.txt", "spawns==1.0")
    setup = 'pwd >"$(echo "$VIRTUAL_ENV"/lib/*/site-packages)/linked.pth"'
    rig.suite(
        {"a": {"run": "spawns", "venv": "own"}},
        sources={"app": {"url": "../../app", "commit": commit(rig.path / "app", {"linked.py": "N = 3"})}},
        venvs={"own": {"requirements": "requirements.txt", "source": "app", "setup": setup}},
    )
    outcome = rig.run(env={"PIP_CONFIG_FILE": str(site), "UV_SYSTEM_PYTHON": "1", "UV_PYTHON": "3.99"})
    assert passed(outcome).log("a") == "[9]\n"


def test_a_root_that_path_cannot_hold_is_refused(rig):
    rig.suite({"j": {"run": "python -V"}}, python={})
    assert "cannot be put on PATH" in rig.run(env={"RIGRUN_CACHE": str(rig.path / "a:b")}).stderr
