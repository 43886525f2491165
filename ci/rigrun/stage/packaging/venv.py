"""From a suite's `python: {project}` to the text that its venv is built from, and what each job installs over that."""

from pathlib import Path
from typing import NamedTuple

from rigrun.errors import UserError
from rigrun.load.requirements import read_requirements
from rigrun.load.suite import Python
from rigrun.node import venv_notes as notes
from rigrun.node.job import Project
from rigrun.node.venv_packages import normalised
from rigrun.stage.packaging.declared import (
    UNNAMED,
    Declared,
    check_names,
    declared_by,
    groups_of,
    listed,
    requirement_names,
)
from rigrun.stage.packaging.locks import Locked, find_lock, read_lock, workspace_of
from rigrun.stage.packaging.package import Package


class ProjectVenv(NamedTuple):
    lines: list[str]
    project: Project


def pinned_lock(suite_file: Path, venv: str | None) -> Path:
    """Where `invoke pin` locks a project that has no lock of its own."""
    return suite_file.with_name(f"{venv or 'python'}.lock")


def describe_venv(top: Path, key: str, python: Python, pinned: Path | None) -> ProjectVenv:
    """`key` names what its build backend could read."""
    package = Package(top, str(python.project))
    own = None if python.requirements else find_lock(package)
    # With a lock, a setup.py need not run on this machine.
    is_read = package.is_static or not (own or python.requirements)
    declared = (
        declared_by(package, key) if is_read else Declared(UNNAMED, {normalised(it): [] for it in ("", *python.extras)})
    )
    groups = groups_of(package)
    if not (own and own.name == "pylock.toml" and not groups):  # it can have groups of its own
        check_names(python.groups, groups, "dependency group")
    added = listed(package, python.packages, declared.name)
    of_groups = [line for name in python.groups for line in groups.get(normalised(name), ())]
    wanted = declared.select(python.extras, [*of_groups, *added])

    if own or python.requirements:
        locked = read_lock(package, own, python) if own else Locked([], [])
        locked.lines.extend(sorted({*wanted} - {*declared.select(python.extras, of_groups)}))
    elif pinned and pinned.exists():
        locked = Locked(read_requirements(pinned).splitlines(), [])
    else:
        _refuse_sources(package, wanted)
        locked = Locked([*wanted, notes.UNLOCKED], [])

    packages = [Package(top, name) for name in dict.fromkeys([package.name, *locked.folders])]
    installed = [it for it in packages if it.has_backend]
    local = {declared.name, *(normalised(it.project.get("name", "")) for it in packages)} - {"", UNNAMED}
    needs = [line for name, lines in requirement_names(wanted).items() if name not in local for line in lines]
    settings = workspace_of(package).uv
    overrides, excluded = settings.get("override-dependencies", []), settings.get("exclude-dependencies", [])
    by_note = {
        notes.WANTED: needs if python.vendor and not python.requirements else [],
        notes.CONSTRAINT: settings.get("constraint-dependencies", []),
        notes.OVERRIDE: overrides,
        notes.EXCLUDED: [*local, *excluded],  # or a dependency could bring a release of the project
        notes.BACKEND: [line for it in installed for line in it.build_requires],
    }
    project = Project(
        folders=tuple(it.name for it in installed),
        paths=() if package.has_backend else (package.name, package.shown("src")),
        wanted=tuple(needs),
        extras=python.extras,
        unchecked=tuple(requirement_names([*overrides, *excluded])),
        key=key,
    )
    return ProjectVenv(
        [*locked.lines, *(note + it for note, all_ in by_note.items() for it in sorted({*all_}))], project
    )


def _refuse_sources(package: Package, wanted: list[str]) -> None:
    """An index might have a stranger's package of that name."""
    sources = set(map(normalised, workspace_of(package).uv.get("sources", {}) | package.uv.get("sources", {})))
    for name in requirement_names(wanted):
        if name in sources:
            raise UserError(f"[tool.uv.sources] says where {name} is, so it needs a uv.lock that git does not ignore.")
