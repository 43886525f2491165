"""A project's requirements, with the extras and groups that were asked for."""

import email
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import InvalidRequirement, Requirement

from rigrun.errors import UserError, suggest
from rigrun.load.requirements import read_lines
from rigrun.node.venv_packages import normalised
from rigrun.stage.packaging.backend import ask_backend
from rigrun.stage.packaging.package import Package

UNNAMED = "the-project"
_EXTRA = re.compile(r"""\bextra *== *["'](.*?)["']""")


class Declared(NamedTuple):
    name: str
    needs: dict[str, list[str]]  # by extra; "" has those of every install

    def select(self, extras: Iterable[str], others: Iterable[str] = ()) -> list[str]:
        """An extra or a group may name further extras, as in `app[gpu]`. The project itself is never a requirement."""
        pending, found = [*self.needs[""], f"{self.name}[{','.join(extras)}]", *others], []
        for line in pending:
            need = None if line.startswith(("-", "#")) else parse(line)
            if need and normalised(need.name) == self.name:
                check_names(need.extras, self.needs.keys() - {""}, "extra")
                inner = (it for extra in need.extras for it in self.needs[normalised(extra)])
                pending += [it for it in (_only_if(it, need) for it in inner) if it not in pending]
            else:
                found.append(str(need or line))
        return sorted(set(found))


def _only_if(line: str, outer: Requirement) -> str:
    need = parse(line)
    if outer.marker and str(outer.marker) not in str(need.marker):
        need.marker = need.marker & outer.marker if need.marker else outer.marker
    return str(need)


def parse(line: str) -> Requirement:
    try:
        return Requirement(line)
    except InvalidRequirement:
        raise UserError(f"'{line}' is not a requirement, such as 'pytest>=8'.") from None


def requirement_names(lines: Iterable[str]) -> dict[str, list[str]]:
    """The lines that are requirements, by the package that they name."""
    named: dict[str, list[str]] = {}
    for line in (line for line in lines if line[0] not in "-#"):
        named.setdefault(normalised(parse(line).name), []).append(line)
    return named


def check_names(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if normalised(name) not in map(normalised, known):
            raise UserError(f"the project has no {kind} '{name}'. {suggest(name, sorted(known))}")


def settled(holds: bool) -> str:
    """In place of a part of a marker that the installer could not evaluate."""
    return f'python_version {">" if holds else "<"} "0"'


def declared_by(package: Package, key: str) -> Declared:
    """`key` names all that its build backend could read."""
    if package.is_static:
        extras = {normalised(name): it for name, it in package.project.get("optional-dependencies", {}).items()}
        return Declared(
            normalised(package.project.get("name", UNNAMED)), {"": package.project.get("dependencies", []), **extras}
        )
    metadata = email.message_from_string(ask_backend(package, key))
    names = ["", *map(normalised, metadata.get_all("Provides-Extra", []))]
    lines = metadata.get_all("Requires-Dist", [])
    return Declared(normalised(metadata["Name"]), {extra: list(_of_extra(lines, extra)) for extra in names})


def _of_extra(lines: Iterable[str], extra: str) -> Iterator[str]:
    for line in lines:
        if extra in (list(map(normalised, _EXTRA.findall(line))) or [""]):
            line = _EXTRA.sub(lambda it: settled(normalised(it[1]) == extra), line)  # noqa: PLW2901
            yield re.sub(f" *(;|and) *{settled(True)}$", "", line)


def groups_of(package: Package) -> dict[str, list[str]]:
    groups = {normalised(name): it for name, it in package.pyproject.get("dependency-groups", {}).items()}
    try:
        found = {name: list(resolve_dependency_groups(groups, name)) for name in groups}
    except ExceptionGroup as errors:
        raise UserError(f"{package.shown('pyproject.toml')}: {errors.exceptions[0]}") from None
    if older := package.uv.get("dev-dependencies"):
        found["dev"] = [*found.get("dev", ()), *older]
    return found


def listed(package: Package, lines: Collection[str], name: str) -> list[str]:
    """The `packages` of a suite, with the lines of each `-r FILE`. Those often name the project, as `-e .`."""
    files = {line: package.folder / line[2:].strip() for line in lines if line.startswith("-r")}
    found = (it for line in lines for it in (read_lines(files[line]) if line in files else [line]))
    return [re.sub(r"^(-e *|--editable[ =])?\./?(?=$|\[)", name, it).partition(" --hash")[0] for it in found]
