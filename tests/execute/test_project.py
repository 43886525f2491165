"""`source: .` and `python: {project: .}`, as a user meets them."""

import re

from tests.support.projects import make_project
from tests.support.repos import commit, git
from tests.support.wheels import wheel

SHOW = """app; python -c 'import importlib.metadata as m, small; print(m.version("app"), small.VERSION)'; pwd"""


def passed(outcome):
    assert outcome.status == 0, outcome.output
    return outcome


def installs(rig):
    return len((rig.scratch / "null").read_text().split())


def off_mainline(outcome):
    return outcome.report["runs"][0]["provenance"]["off_mainline"].get("s")


def test_each_job_imports_the_project_as_it_is_now_from_its_own_tree(rig):
    wheel(rig.path / "wheels", "small")
    wheel(rig.path / "wheels", "app", "9.0")
    wheel(rig.path / "wheels", "plugin", requires=["app"])
    jobs = {"test": {"source": ".", "run": SHOW}, "child": {"from": "test", "run": SHOW}, "bare": {"run": SHOW}}
    rig.suite(jobs, python={"project": ".", "extras": ["more"]})
    make_project(rig)

    def check(outcome, word, versions):
        for job in outcome.jobs.keys() - {"venv"}:
            said, file, tree = re.search(rf"(\w+) (\S+)\n{versions}\n(\S+)", outcome.log(job)).groups()
            assert (said, file.startswith(tree.removesuffix("tree"))) == (word, True)

    first = passed(rig.run())
    check(first, "first", "3.0 1.0")
    packages = first.report["runs"][0]["provenance"]["packages"]["s/venv"]
    assert (packages["plugin"], packages.get("app"), off_mainline(first)) == ("1.0", None, None)

    rig.write("src/app/core.py", "def main():\n    print('other', __file__)\n")
    edited = passed(rig.run())
    check(edited, "other", "3.0 1.0")
    assert (edited.jobs["venv"]["cached"], installs(rig)) == (True, 2)
    assert off_mainline(edited) == "src/app/core.py has changes that are not committed"

    wheel(rig.path / "wheels", "small", "2.0")
    rig.write("src/app/__init__.py", 'VERSION = "3.1"\n')
    bumped = passed(rig.run("--only", "test"))
    check(bumped, "other", "3.1 1.0")
    assert bumped.jobs["venv"]["cached"]

    rig.write("src/app/needs.py", "NEEDS = ['small>=2']\n")
    check(passed(rig.run("--only", "test")), "other", "3.1 2.0")
    jobs["release"] = {"from": "test", "run": "pip install --no-deps app==9.0"}
    rig.suite(jobs, python={"project": ".", "extras": ["more"]})
    earlier = rig.run("--only", "release", "--source", "project=@main")
    assert re.search(r"first .*\n3.0 1.0", earlier.log("test"))
    assert "it replaced app with a release" in earlier.jobs["release"]["message"]


def test_pin_locks_what_ran_and_a_lock_that_lags_fails_the_job(rig):
    wheel(rig.path / "wheels", "small")
    rig.suite({"test": {"source": ".", "run": "python -c 'import app, small'"}}, python={"project": "."})
    pyproject = '[project]\nname = "app"\nversion = "1"\ndependencies = ["small%s"]\n[tool.uv]\npackage = false\n'
    make_project(rig, {"pyproject.toml": pyproject % "", "src/app.py": ""})
    passed(rig.spawn("nox", "-s", "s").wait())
    wheel(rig.path / "wheels", "small", "2.0")
    assert "not locked" in rig.invoke("pin").stdout
    passed(rig.invoke("pin", "--relock"))
    assert (rig.path / "suites/s/python.lock").read_text().splitlines()[1:] == ["small==1.0"]
    rig.write("pyproject.toml", pyproject % ">=2")
    lagging = rig.run()
    assert lagging.verdicts["test"] == "exit"
    assert "the project needs small>=2, but the venv has 1.0" in lagging.log("test")


def test_only_a_clean_checkout_of_the_mainline_teaches(rig):
    rig.suite({"test": {"source": ".", "run": "cat kernel; [[ ! -e env ]]"}})
    make_project(rig, {"kernel": "merged"})
    rig.write("env/pyvenv.cfg", "")
    assert off_mainline(passed(rig.run())) is None
    git(rig.path, "checkout", "--quiet", "-b", "faster")
    rig.write(".git/info/exclude", "/env/\n__pycache__/")
    commit(rig.path, {"kernel": "proposed"})
    outcome = passed(rig.run())
    assert "proposed" in outcome.log("test")
    assert off_mainline(outcome) == "kernel has changes that are not merged into main"
    git(rig.path, "branch", "--force", "main")
    assert "is behind main" in off_mainline(passed(rig.run("--source", "project=@HEAD~")))


def test_a_job_in_an_image_must_install_the_project_itself(rig):
    rig.suite({"test": {"source": ".", "run": "true", "image": "./none.sif"}}, python={"project": "."})
    make_project(rig)
    assert "in an image, it has no venv with the project" in rig.run().stderr
