"""From an edit in a project of some size to a verdict, beside bare pytest. Its venv comes from the package index."""

import time

from tests.bench.linked_lab import linked_rig
from tests.bench.timing import Row, timed, tool
from tests.support.repos import commit

MODULES, TEST_FILES = 300, 60
SETUP = """import setuptools
setuptools.setup(name="app", package_dir={"": "src"}, packages=["app"], extras_require={"test": ["pytest"]})
"""


def files():
    module = "".join(f"def f{n}(x):\n    return [x + {n} for _ in range(3) if x]\n" for n in range(50))
    tests = "import app\n" + "".join(f"def test_{n}():\n    assert app.m0.f{n}(1)[0] == {n + 1}\n" for n in range(30))
    return {
        "setup.py": SETUP,
        ".gitignore": "__pycache__/\n",
        "src/app/__init__.py": "".join(f"from . import m{n}\n" for n in range(MODULES)),
        **{f"src/app/m{n}.py": module for n in range(MODULES)},
        **{f"tests/test_{n}.py": tests for n in range(TEST_FILES)},
        "tests/test_bad.py": "def test_bad():\n    assert False\n",
    }


def measure(work):
    with linked_rig(work) as rig:
        commit(top := work / "app", files())
        env = rig.env | {"RIGRUN_CLUSTERS": rig.env.get("RIGRUN_CLUSTERS", str(rig.path / "ci/clusters.yaml"))}
        timed([tool("rigrun"), "init"], cwd=top, env=env, repeat=1)
        commit(top)

        def edit():
            with (top / "src/app/m7.py").open("a") as file:
                file.write(f"# {time.time()}\n")

        def after_edit(command, env):
            timed(command, cwd=top, env=env, repeat=1, status=1)
            return timed([*command, "--last-failed"], cwd=top, env=env, before=edit, repeat=5, status=1).seconds

        bare = after_edit([tool("pytest")], env | {"PYTHONPATH": "src", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
        for place, words, limit in (("here", (), 1), ("over a link of 40 ms", ("--cluster", "ascend"), 3)):
            took = after_edit([tool("nox"), "-s", "unit", "--", *words], env)
            title, added = f"An edit among {MODULES} modules with a setup.py, then --last-failed, {place}", took - bare
            yield Row(
                title, f"{took:.2f} s", f"pytest {bare:.2f} s", f"adds {added:.2f} s", f"{limit} s", added <= limit
            )
