"""`rigrun init`, and the schemas that it hands to editors."""

import json
import shutil

import jsonschema
import pytest
import yaml

from rigrun.load import schema
from tests.support.needs import PROJECT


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


def test_a_users_files_are_kept(empty):
    noxfile = empty.write("noxfile.py", "# mine\n")
    empty.write("tasks/__init__.py", "")
    assert "it needs `from rigrun.sessions import register`" in empty.spawn("rigrun", "init").wait().stdout
    assert noxfile.read_text() == "# mine\n"
    assert not (empty.path / "tasks.py").exists()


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
