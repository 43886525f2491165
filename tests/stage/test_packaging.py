"""What a venv is built from, for each way in which a project states its dependencies."""

import subprocess

import pytest

from rigrun.errors import UserError
from rigrun.load.loader import load_suite
from rigrun.load.suite import Python
from rigrun.stage.packaging.venv import describe_venv
from rigrun.stage.sources import Sources
from tests.support.repos import commit, git
from tests.support.rig import BIN
from tests.support.wheels import wheel

BUILT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
PYPROJECT = """\ufeff[project]
name = "My_App"
version = "1"
dependencies = ["small>=1"]
optional-dependencies = {GPU = ["fast"], all = ["my-app[gpu]; os_name == 'posix'"], docs = ["unused"]}
[dependency-groups]
lint = ["linter"]
test = ["runner", {include-group = "lint"}]
"""
PYLOCK = """
lock-version = "1.0"
packages = [
  {name = "small", version = "1.0", index = "https://mirror.invalid/s", wheels = [{hashes = {sha256 = "ab"}}]},
  {name = "fast", version = "2", marker = "'gpu' in extras"},
  {name = "linter", vcs = {type = "git", url = "https://git.invalid/l", commit-id = "c0"}, marker = "'lint' in dependency_groups"},
  {name = "torch", version = "2"}, {name = "nvidia-cublas", version = "1"},
  {name = "my-app", directory = {path = "."}},
]
"""  # noqa: E501


def describe(folder, files, project=".", **python):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return describe_venv(folder, "key", Python(project=project, **python), None)


def installed(venv):
    return [line for line in venv.lines if not line.startswith("#")]


def test_extras_groups_and_packages_are_chosen_and_the_project_is_never_fetched(tmp_path):
    files = {"pyproject.toml": PYPROJECT + BUILT, "dev.txt": "-e .[docs]\nloose>1 # why\n"}
    venv = describe(tmp_path, files, extras=("all",), groups=("test",), packages=("-r dev.txt",))
    assert installed(venv) == ['fast; os_name == "posix"', "linter", "loose>1", "runner", "small>=1", "unused"]
    assert {"# excluded: my-app", "# backend: flit_core"} < set(venv.lines)


def test_only_dependencies_name_the_venv(tmp_path):
    before = describe(tmp_path, {"pyproject.toml": PYPROJECT}).lines
    other = PYPROJECT.replace('"1"', '"2"').replace("unused", "other").replace("\n", "\r\n") + "[tool.ruff]\n"
    assert describe(tmp_path, {"pyproject.toml": other}).lines == before


@pytest.mark.parametrize(
    ("more", "python", "message"),
    [
        ("", {"extras": ("gpus",)}, "no extra 'gpus'.*gpu"),
        ("", {"groups": ("tests",)}, "no dependency group 'tests'.*test"),
        ("", {"packages": ("a b",)}, "'a b' is not a requirement"),
        ("", {"project": "nowhere"}, "no folder 'nowhere'"),
        ("loop = [{include-group = 'loop'}]", {}, "pyproject.toml: Cyclic"),
        ("[oops", {}, "pyproject.toml: "),
        ("[tool.uv.sources]\nsmall = {path = 'small'}", {}, "needs a uv.lock"),
    ],
)
def test_a_mistake_is_named(tmp_path, more, python, message):
    with pytest.raises(UserError, match=message):
        describe(tmp_path, {"pyproject.toml": PYPROJECT + more}, **python)


def test_a_pylock_gives_pins_without_what_the_vendor_supplies(tmp_path):
    venv = describe(tmp_path, {"pyproject.toml": PYPROJECT, "pylock.toml": PYLOCK}, extras=("gpu",), vendor=("torch",))
    assert installed(venv) == [
        "--extra-index-url https://mirror.invalid/s",
        "small==1.0 --hash=sha256:ab",
        'fast==2 ; python_version > "0"',
        'linter @ git+https://git.invalid/l@c0 ; python_version < "0"',
    ]


def test_a_uv_lock_gives_its_pins_and_its_workspaces_folders(tmp_path):
    for name, requires in {"small": [], "torch": ["driver"], "driver": [], "runner": []}.items():
        wheel(tmp_path / "wheels", name, requires=requires)
    member = '[project]\nname = "%s"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = %s\n' + BUILT
    files = {
        "pyproject.toml": '[tool.uv]\nworkspace = {members = ["app", "lib"]}\nsources = {lib = {workspace = true}}\n',
        "lib/pyproject.toml": member % ("lib", ["small"]),
        "app/pyproject.toml": member % ("app", ["lib", "torch"]) + '[dependency-groups]\ndev = ["runner"]\n',
    }
    describe(tmp_path, files, "lib")
    lock = [BIN / "uv", "lock", "-q", "--offline", "--no-cache", "--no-index", "-f", "wheels", "-p", BIN / "python"]
    subprocess.run(lock, cwd=tmp_path, check=True, env={})
    wheel(tmp_path / "wheels", "small", "2.0")
    venv = describe(tmp_path, {}, "app", vendor=("torch",))
    assert ([it.split()[0] for it in installed(venv)], venv.project.folders) == (["small==1.0"], ("app", "lib"))
    assert "runner==1.0" in " ".join(describe(tmp_path, {}, "app", groups=("dev",)).lines)


@pytest.fixture
def staged(tmp_path, monkeypatch):
    monkeypatch.setenv("RIGRUN_CACHE", str(tmp_path / "cache"))
    top, names = tmp_path / "top", ("app/__init__.py", "app/core.py", "app/deps.py", "app/pins.py", "notes.txt")
    files = {
        "suites/s/suite.yaml": "jobs: {a: {source: ., run: x}}",
        "setup.py": "from app import deps\nimport logging",
    }
    commit(
        top, dict.fromkeys(names, "") | files | {"app/deps.py": "from .pins import *", "app/logging.py": "import core"}
    )

    def stage():
        suite, sources = load_suite("s", top / "suites/s/suite.yaml"), Sources({}, {})
        return sources.tree(suite, "project").path, sources.packaging_key(suite, "project")

    return top, stage


def test_an_edit_changes_the_install_only_if_the_backend_could_read_it(staged):
    top, stage = staged
    clean, key = stage()
    (top / "app/core.py").write_text("edited")
    edited, same = stage()
    assert (same, (edited / "app/core.py").read_text(), (clean / "app/core.py").read_text()) == (key, "edited", "")
    assert (edited / "setup.py").samefile(clean / "setup.py")
    keys = {key}
    for name in ("app/__init__.py", "app/pins.py", "notes.txt", "app/new.py"):
        (top / name).write_text("edited")
        keys.add(stage()[1])
    assert len(keys) == 5


def test_a_version_from_tags_gets_the_tags(staged):
    top, stage = staged
    git(top, "tag", "v1.2")
    commit(top, {"pyproject.toml": "[tool.setuptools_scm]"})
    tree, key = stage()
    assert git(tree, "describe", "--tags").startswith("v1.2-1-g")
    git(top, "tag", "v1.3")
    assert stage()[1] != key


def test_a_dot_needs_a_repository_and_the_name_project(tmp_path):
    file = tmp_path / "suite.yaml"
    for sources, message in {"{}": "git init", "{project: {path: .}}": "another source has that name"}.items():
        file.write_text(f"sources: {sources}\njobs: {{a: {{source: ., run: x}}}}")
        with pytest.raises(UserError, match=message):
            load_suite("s", file)
