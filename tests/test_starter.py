"""`rigrun init`, and the schemas that it hands to editors."""

import json
import shutil

import jsonschema
import pytest
import yaml

from rigrun.history.store import history_file
from rigrun.load import schema
from rigrun.load.catalog import suite_files
from rigrun.load.loader import load_suite
from rigrun.load.suite import Python
from rigrun.starter import start_project
from tests.support.needs import PROJECT
from tests.support.repos import commit, git


@pytest.fixture
def empty(rig):
    shutil.rmtree(rig.path / "suites")
    for name in ("noxfile.py", "tasks.py"):
        (rig.path / name).unlink()
    return rig


def test_a_new_project_works_and_shows_its_own_tasks_too(empty):
    assert empty.spawn("rigrun", "init").wait().status == 0
    assert "it needs" not in empty.spawn("rigrun", "init").wait().stdout
    with (empty.path / "tasks.py").open("a") as tasks:
        tasks.write("from invoke import task\n\n@task\ndef mine(c):\n    pass\n")
    assert {"mine", "run", "report"} <= set(empty.invoke("-l").stdout.split())
    assert "example" in empty.spawn("nox", "-l").wait().stdout
    assert empty.run(suite="example").verdicts == dict.fromkeys(["build", "test[10]", "test[100]"], "passed")
    assert empty.invoke("run", "--suite", "primus-torch", "--rehearse", "--dry-run").status == 0


def test_each_new_project_has_a_history_of_its_own(tmp_path, monkeypatch):
    monkeypatch.delenv("RIGRUN_HISTORY", raising=False)
    for name in ("one", "two"):
        commit(tmp_path / name, {"pyproject.toml": '[project]\nname = "app"\nversion = "1"\n'})
        start_project(tmp_path / name)
        monkeypatch.chdir(tmp_path / name)
        assert history_file().name == f"history-{name}.sqlite"


def test_a_users_files_are_kept(empty):
    noxfile = empty.write("noxfile.py", "# mine\n")
    empty.write("tasks/__init__.py", "")
    assert "it needs `from rigrun.sessions import register`" in empty.spawn("rigrun", "init").wait().stdout
    assert noxfile.read_text() == "# mine\n"
    assert not (empty.path / "tasks.py").exists()


PLAIN = '[project]\nname = "app"\nversion = "1"\n'


@pytest.mark.parametrize(
    ("files", "place", "python"),
    [
        ({"pyproject.toml": PLAIN}, "ci/suites", {"packages": ("pytest",)}),
        (
            {
                "pyproject.toml": PLAIN
                + "optional-dependencies = {dev = ['app[ci-test]', 'x'], ci-test = ['pytest'], a = []}"
            }
            | {"src/app.py": ""},
            "suites",
            {"extras": ("dev",)},
        ),
        (
            {"pyproject.toml": "[dependency-groups]\ndev = ['pytest']\ntest = ['pytest']"},
            "suites",
            {"groups": ("test",)},
        ),
        (
            {"requirements.txt": "numpy", "requirements-dev.txt": "pytest>=8"},
            "suites",
            {"packages": ("-r requirements.txt", "-r requirements-dev.txt")},
        ),
    ],
)
def test_a_repository_gets_a_suite_that_brings_pytest(tmp_path, monkeypatch, files, place, python):
    monkeypatch.setenv("RIGRUN_CACHE", str(tmp_path / "cache"))
    commit(top := tmp_path / "top", files)
    assert start_project(top)[-1] == "Next: nox -s unit"
    monkeypatch.chdir(top)
    assert suite_files() == {"unit": top / place / "unit/suite.yaml"}
    spec = load_suite("unit", suite_files()["unit"]).spec
    assert (spec.python, spec.jobs["test"].source, spec.accelerator) == (Python(project=".", **python), "project", None)
    assert faults("suite", yaml.safe_load(suite_files()["unit"].read_text())) == []


def test_a_project_for_accelerators_asks_for_one_and_its_files_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("RIGRUN_CACHE", str(tmp_path / "cache"))
    files = {"lib/pyproject.toml": PLAIN + "dependencies = ['triton']", "lib/noxfile.py": "def unit(session): ..."}
    program = "def test_a(): ...\nif __name__ == '__main__': main()"
    tests = {"lib/tests/test_a.py": program, "lib/src/ops_test.py": "def test_b(): ...", "lib/bin/test_gpu.py": program}
    commit(top := tmp_path / "top", files | {"lib/tasks/data.py": "", "lib/src/app.py": "", **tests})
    assert start_project(top / "lib")[-1] == "Next: rigrun run --suite rigrun-unit"
    assert git(top, "status", "--short").split() == ["??", "lib/ci/", "??", "lib/suites/"]
    folder = top / "lib/suites/rigrun-unit"
    real, rehearsal = (load_suite("s", it / "suite.yaml").spec.jobs["test"] for it in (folder, folder / "rehearsal"))
    assert (real.devices, rehearsal.devices, real.run) == (1, 0, "cd lib && python -m pytest --ignore=bin/test_gpu.py")


def test_the_shipped_schemas_are_those_of_the_formats():
    shipped = {file.name: file.read_text() for file in schema.FOLDER.iterdir()}
    assert shipped == schema.schemas(), "run python -m rigrun.load.schema"


def faults(name, document):
    validator = jsonschema.Draft7Validator(json.loads((schema.FOLDER / f"{name}.schema.json").read_text()))
    return [error.message for error in validator.iter_errors(document)]


@pytest.mark.parametrize("file", sorted(PROJECT.glob("suites/**/suite.yaml")), ids=lambda file: str(file.parent)[-30:])
def test_the_schema_accepts_each_bundled_suite(file):
    assert faults("suite", yaml.safe_load(file.read_text())) == []


def test_the_schemas_tell_a_mistake():
    assert faults("clusters", yaml.safe_load((PROJECT / "ci/clusters.yaml").read_text())) == []
    assert faults("clusters", {"camb": {"accelerator": "tpu"}})
    for job in ({"rnu": "true"}, {"devices": "many"}, {"timeout": 60}):
        assert faults("suite", {"jobs": {"one": job}})
