"""Suites as their files state them. Their locks are not read, as those may be what is to be made."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rigrun.errors import UserError, suggest
from rigrun.load.catalog import rehearsal_file, suite_files
from rigrun.load.document import Mapping, Place
from rigrun.load.loader import read_spec
from rigrun.load.suite import Python, Source, SuiteSpec

REHEARSAL = "/rehearsal"


class Stated(NamedTuple):
    name: str  # `suite`, or `suite/rehearsal`
    file: Path
    spec: SuiteSpec
    document: Mapping

    def place_of(self, source: str, key: str) -> Place:
        """In this suite's file, or in one that it extends."""
        place: Place = self.document["sources"][source].places[key]
        return place

    @property
    def projects(self) -> dict[str | None, Python]:
        """By name, the venvs whose dependencies are the project's."""
        venvs = {None: self.spec.python} | self.spec.venvs
        return {name: venv for name, venv in venvs.items() if venv and venv.project and not venv.requirements}

    @property
    def locks(self) -> list[tuple[Path, Python]]:
        venvs = (self.spec.python, *self.spec.venvs.values())
        return [(venv.requirements, venv) for venv in venvs if venv and venv.requirements]


def following(source: Source) -> str:
    """What decides the commit of a repository that has no `commit`."""
    if source.working_tree:
        return "follows the working tree"
    if source.pinned_by and not source.branch:
        return f"follows {source.pinned_by.file} of {source.pinned_by.source}"
    return f"follows {source.branch}"


def choose(names: list[str]) -> dict[str, Path]:
    """A suite's name brings its rehearsal, and no name means all."""
    files = dict(_files())
    for name in names:
        if name not in files:
            raise UserError(f"--suite: there is no suite '{name}'. {suggest(name, files)}")
    return {name: file for name, file in files.items() if not names or {name, name.removesuffix(REHEARSAL)} & {*names}}


def _files() -> Iterator[tuple[str, Path]]:
    for name, file in suite_files().items():
        yield name, file
        if rehearsal := rehearsal_file(name):
            yield name + REHEARSAL, rehearsal


def read(name: str, file: Path) -> Stated:
    return Stated(name, file, *read_spec(file))


def read_text(file: Path) -> tuple[str, str]:
    """With its encoding, and its line ends as they are."""
    content = file.read_bytes()
    encoding = json.detect_encoding(content)
    return content.decode(encoding, "surrogateescape"), encoding
