"""The command, the `ci` block's mistakes, and the committed files."""

import os
import subprocess

import pytest
import yaml

from rigrun.errors import UserError
from rigrun.load.catalog import suite_files
from rigrun.workflows.files import render
from rigrun.workflows.steps import parse_home
from tests.support.needs import PROJECT, need_program
from tests.support.rig import BIN

COMMITTED = PROJECT / ".github/workflows"
JOBS = {"test": {"run": "true"}}
CI = {"runner": "gpu", "cluster": "local"}
SOURCES = {"app": {"url": "https://example.invalid/org/app", "commit": "a" * 40}}


def test_committed_files_are_those_that_the_suites_give(rig, monkeypatch):
    rig.use_bundled_suites()
    env = {"RIGRUN_CLUSTERS": str(PROJECT / "ci/clusters.yaml")}
    done = rig.invoke("workflows", "--check", "--out", COMMITTED, env=env)
    assert done.status == 0, done.output
    monkeypatch.chdir(PROJECT)
    jobs = {job for file in COMMITTED.glob("*.yml") for job in yaml.safe_load(file.read_text())["jobs"]}
    assert set(suite_files()) <= jobs


@pytest.mark.parametrize(
    "linter",
    [("actionlint", "-config-file", ".github/actionlint.yaml"), ("zizmor", "--offline", "--strict-collection")],
)
def test_linters_accept_the_files_for_either_repository(linter, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{BIN}")
    monkeypatch.chdir(PROJECT)
    for name, text in render([], parse_home(f"org/rigrun@{'a' * 40}")).items():
        (tmp_path / name).write_text(text)
    files = [*COMMITTED.glob("*.yml"), *tmp_path.glob("*.yml")]
    done = subprocess.run([need_program(linter[0]), *linter[1:], *files], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_check_sees_drift_and_only_generated_files_are_replaced(rig):
    rig.suite(JOBS, ci=CI)
    done = rig.invoke("workflows")
    assert (done.status, "the key 'install'" in done.stderr) == (2, True)
    (rig.path / "ci/rigrun").mkdir(parents=True)
    own = rig.write(".github/workflows/own.yml", "name: own\n")
    assert rig.invoke("workflows").status == 0
    first = own.with_name("s.yml")
    first.write_bytes(first.read_bytes().replace(b"\n", b"\r\n"))
    assert rig.invoke("workflows", "--check").status == 0
    inside = subprocess.run(
        [BIN / "rigrun", "workflows", "--check"], cwd=rig.path / "suites/s", env=rig.env, check=False
    )
    assert inside.returncode == 0

    rig.suite(JOBS, ci=CI | {"workflow": {"name": "nightly", "schedule": "0 1 * * *"}})
    done = rig.invoke("workflows", "--check")
    assert done.status == 1
    assert "+name: nightly" in done.stdout
    assert "-name: s" in done.stdout
    assert first.exists()
    assert rig.invoke("workflows").status == 0
    assert sorted(file.name for file in own.parent.iterdir()) == ["nightly.yml", "own.yml"]

    rig.suite(JOBS, ci=CI | {"workflow": {"name": "own"}})
    done = rig.invoke("workflows")
    assert (done.status, own.read_text()) == (2, "name: own\n")
    assert "was not written by rigrun" in done.stderr
    assert own.with_name("nightly.yml").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cluster": "locl"}, r"suite.yaml:\d+: ci.cluster: there is no cluster 'locl'.*local"),
        ({"cluster": None}, "'cluster' is missing"),
        ({"source": "ap"}, "no source with a url called 'ap'"),
        ({"source": "app", "follow_base": "app"}, "cannot also be"),
        ({"first": "build"}, "no job 'build'"),
        ({"after": "other"}, "no suite of the workflow 's' called 'other'"),
        ({"after": "s"}, "cycle: s -> s"),
        ({"timeout": "6d"}, "5 days"),
        ({"arguments": "${{ github.head_ref }}"}, "GitHub would evaluate"),
        ({"variables": "SOURCE"}, "SOURCE is set by the workflow"),
        ({"workflow": {"schedule": "daily"}}, "five fields"),
        ({"workflow": {"name": "../up"}}, "cannot use '../up'"),
        ({"workflow": {"name": "other"}}, "describes the workflow 'other' differently"),
        ({"workflow": {"push": {"paths": "a", "paths_ignore": "b"}}}, "not both"),
        ({"workflow": {"inputs": {"ref": "ref"}}}, "need 'source'"),
        ({"source": "app", "arguments": "a", "workflow": {"deploy": CI}}, "only a whole run"),
    ],
)
def test_a_mistake_is_named(rig, monkeypatch, change, message):
    rig.suite(JOBS, name="other", ci=CI)
    rig.suite(JOBS, sources=SOURCES, ci={key: value for key, value in (CI | change).items() if value})
    monkeypatch.chdir(rig.path)
    with pytest.raises(UserError, match=message):
        render([], None)


def test_suites_come_from_a_whole_commit():
    with pytest.raises(UserError, match="all 40 digits"):
        parse_home("org/rigrun@main")
