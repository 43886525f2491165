"""One folder of a tree, as its pyproject.toml describes it."""

import tomllib
from pathlib import Path
from typing import Any

from rigrun.errors import UserError
from rigrun.node.files import read_text

_LEGACY = {"requires": ["setuptools>=64"], "build-backend": "setuptools.build_meta:__legacy__"}
# Backends ask for these only while they build.
_ASKED_LATER = {"setuptools": "wheel", "hatchling": "editables", "pdm": "editables"}


def read_toml(file: Path, shown: str) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(str(file)).removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{shown}: {error}.") from None


class Package:
    def __init__(self, top: Path, name: str) -> None:
        self.top, self.name, self.folder = top, name, top / name
        if not self.folder.is_dir():
            raise UserError(f"the repository has no folder '{name}'.")
        self.pyproject = read_toml(self.folder / "pyproject.toml", self.shown("pyproject.toml"))
        self.project: dict[str, Any] = self.pyproject.get("project", {})
        self.uv: dict[str, Any] = self.pyproject.get("tool", {}).get("uv", {})
        self.build_system: dict[str, Any] = _LEGACY | self.pyproject.get("build-system", {})

    def shown(self, file: str) -> str:
        return str(Path(self.name, file))

    @property
    def has_backend(self) -> bool:
        """Whether there is anything to install. To uv, a project that names no build system is a list of needs."""
        if "package" in self.uv:
            return bool(self.uv["package"])
        has_setup = (self.folder / "setup.py").exists() or "[metadata]" in read_text(f"{self.folder}/setup.cfg")
        is_plain = bool(self.project) and not (self.folder / "uv.lock").exists()
        return has_setup or is_plain or "build-system" in self.pyproject

    @property
    def is_static(self) -> bool:
        """Whether pyproject.toml has all its dependencies."""
        dynamic = {"dependencies", "optional-dependencies"}.intersection(self.project.get("dynamic", ()))
        return bool(self.project and not dynamic) or not self.has_backend

    @property
    def build_requires(self) -> list[str]:
        later = _ASKED_LATER.get(self.build_system["build-backend"].partition(".")[0])
        return [*self.build_system["requires"], *filter(None, [later])]
