"""Looks at a Python repository, and chooses what its first suite says."""

import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rigrun.errors import UserError
from rigrun.hosts.process import run_program
from rigrun.load.project import repository_of
from rigrun.node.files import read_text
from rigrun.node.venv_packages import normalised
from rigrun.plan.job import digest
from rigrun.stage.packaging.declared import UNNAMED, Declared, declared_by, groups_of, listed, requirement_names
from rigrun.stage.packaging.frameworks import FOR_DEVICES, FRAMEWORKS
from rigrun.stage.packaging.locks import find_lock
from rigrun.stage.packaging.package import Package
from rigrun.stage.snapshot import folder_snapshot
from rigrun.stage.store import stored_tree

_SIGNS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements*.txt", "test*/**/test_*.py")
_FOR_TESTS = ("test", "tests", "testing", "dev", "develop", "development")  # the likeliest first
_OF_A_RUNNER = r"TestCase|@pytest\.|test\.main\("
_RUNS_NO_TEST = r"(?s)__main__(?!.*test)"
_HAS = "import importlib.metadata as m, sys; m.version(sys.argv[1])"


class Survey(NamedTuple):
    folder: str
    origin: str
    choices: dict[str, list[str]]
    frameworks: list[str]
    vendor: list[str]
    uses_devices: bool
    run: str
    finds_packages_at_top: bool
    problem: str


def survey(folder: Path) -> Survey | None:
    """None for a folder that is not a Python project in a git repository."""
    top = repository_of(folder)
    if not (top and any(any(folder.glob(sign)) for sign in _SIGNS)):
        return None
    state = folder_snapshot(top)  # a build backend must not write into the working tree
    tree = stored_tree(digest(state.content()), lambda it: state.copy_to(it, may_link=True))
    package = Package(tree.path, str(folder.relative_to(top)))
    try:
        declared, problem = declared_by(package, tree.key), ""
    except UserError as error:
        declared, problem = Declared(UNNAMED, {"": []}), f"The suite needs your hand: {error}"
    lock = find_lock(package)
    choices, wanted = _choose(package, declared)
    names = requirement_names(wanted)
    frameworks = [name for name in FRAMEWORKS if name in names]
    has_own = (folder / "setup.py").exists() and not package.is_static
    return Survey(
        folder=package.name,
        origin=lock.name
        if lock
        else "setup.py"
        if has_own
        else "pyproject.toml"
        if package.pyproject
        else "'packages'",
        choices=choices,
        frameworks=frameworks,
        vendor=[name for name in frameworks if _is_installed(name)],
        uses_devices=any(map(FOR_DEVICES.fullmatch, names)),
        run=_command(package),
        finds_packages_at_top=_finds_packages_at_top(package),
        problem=problem,
    )


def _choose(package: Package, declared: Declared) -> tuple[dict[str, list[str]], list[str]]:
    """The one group, extra or file that brings pytest, and all that the venv then needs."""
    groups = groups_of(package)
    files = sorted(it for pattern in ("*req*.txt", "*/*req*.txt", "req*/*.txt") for it in package.folder.glob(pattern))
    options = {
        **{("groups", name): lines for name, lines in groups.items()},
        **{("extras", name): [f"{declared.name}[{name}]"] for name in declared.needs if name},
        **{("packages", line): listed(package, [line], declared.name) for line in _as_lines(package, files)},
    }
    choices: dict[str, list[str]] = {"extras": [], "groups": [], "packages": []}
    if not package.project and not package.has_backend and (package.folder / "requirements.txt").exists():
        choices["packages"].append("-r requirements.txt")
    wanted = listed(package, choices["packages"], declared.name)
    with_pytest = [it for it, lines in options.items() if "pytest" in requirement_names(declared.select([], lines))]
    by_name = [it for it in options if it[1] in _FOR_TESTS[:3]]
    if "pytest" in requirement_names(declared.select([], wanted)):
        with_pytest = by_name
    if best := min(with_pytest or by_name, key=lambda it: _rank(it[1]), default=None):
        choices[best[0]].append(best[1])
        wanted += options[best]
    wanted = declared.select([], wanted)
    choices["packages"] += ["pytest"] * ("pytest" not in requirement_names(wanted))
    return choices, wanted


def _as_lines(package: Package, files: Iterable[Path]) -> list[str]:
    names = (str(file.relative_to(package.folder)) for file in files)
    return [f"-r {name}" for name in names if re.search("test|dev", name)]


def _rank(name: str) -> tuple[int, int]:
    words = normalised(name).replace("/", "-").split("-")
    exact = _FOR_TESTS.index(name) if name in _FOR_TESTS else len(_FOR_TESTS)
    return exact, min((_FOR_TESTS.index(word) for word in words if word in _FOR_TESTS), default=len(_FOR_TESTS))


def _is_installed(name: str) -> bool:
    python = shutil.which("python3")
    return bool(python and not run_program([python, "-I", "-c", _HAS, name]).status)


def _command(package: Package) -> str:
    """It names no folder, which would hide tests elsewhere, and be collected even when a user names one test."""
    settings = (read_text(f"{package.folder}/{it}") for it in ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"))
    ignored = [] if "testpaths" in "".join(settings) else _not_its_tests(package.folder)
    command = shlex.join(["python", "-m", "pytest", *(f"--ignore={path}" for path in ignored)])
    return f"cd {shlex.quote(package.name)} && " * (package.name != ".") + command


def _not_its_tests(folder: Path) -> list[Path]:
    """Submodules, and programs that only have the name of a test file."""
    found = {file.relative_to(folder) for pattern in ("test_*.py", "*_test.py") for file in folder.rglob(pattern)}
    modules = {it for file in found for it in file.parents[:-1] if (folder / it / ".git").exists()}
    loose = (file for file in found if {"test", "tests"}.isdisjoint(file.parts) and modules.isdisjoint(file.parents))
    codes = {file: read_text(str(folder / file)) for file in loose}
    codes = {file: code for file, code in codes.items() if not re.search(_OF_A_RUNNER, code)}
    of_programs = {file.parent for file, code in codes.items() if re.search(_RUNS_NO_TEST, code)}
    # These could be test files too, and so count as programs only among others.
    doubtful = (file for file, code in codes.items() if "__main__" in code or "def test" not in code)
    return sorted([*modules, *(file for file in doubtful if file.parent in of_programs)])


def _finds_packages_at_top(package: Package) -> bool:
    """Told of no package, setuptools takes each top-level folder for one, and refuses to build two."""
    settings = package.pyproject.get("tool", {}).get("setuptools", {})
    stated = " ".join([*settings, *(read_text(f"{package.folder}/{it}") for it in ("setup.py", "setup.cfg"))])
    is_told = re.search(r"packages|py.modules|package.dir", stated) or (package.folder / "src").is_dir()
    return package.has_backend and package.build_system["build-backend"].startswith("setuptools") and not is_told
