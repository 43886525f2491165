"""Which suites there are. Listing them stays cheap, and one broken file does not hide the others."""

import os
from importlib import import_module
from pathlib import Path

from rigrun.errors import UserError, suggest
from rigrun.load.document import read_document
from rigrun.load.project import SUITES, project_folder, suites_in

SUITE_FILES = ("suite.yaml", "suite.yml")


def suites_folder() -> Path:
    if chosen := os.environ.get("RIGRUN_SUITES"):
        if not Path(chosen).is_dir():
            raise UserError(f"RIGRUN_SUITES names {chosen}, which is not a folder.")
        return Path(chosen).resolve()
    own = suites_in(project_folder()) or project_folder() / SUITES
    return own.resolve() if own.is_dir() else _bundled_folder()


def _bundled_folder() -> Path:
    return Path(import_module("rigrun.suites").__path__[0])


def bundled_readers() -> dict[str, Path]:
    """By name. Any suite may use what a bundled one keeps in a folder called `readers`."""
    return {file.stem: file for file in _bundled_folder().glob("**/readers/[!_]*.py")}


def suite_files(parent: Path | None = None) -> dict[str, Path]:
    found = {folder.name: _file_in(folder) for folder in sorted((parent or suites_folder()).glob("*"))}
    return {name: file for name, file in found.items() if file}


def _file_in(folder: Path) -> Path | None:
    return min((file for file in folder.glob("*") if file.name.lower() in SUITE_FILES), default=None)


def suite_file(name: str) -> Path:
    """A project's own suites do not hide the bundled ones from a command that names one."""
    files = suite_files()
    if name not in files and not os.environ.get("RIGRUN_SUITES"):
        files = suite_files(_bundled_folder()) | files
    if name not in files:
        raise UserError(f"there is no suite '{name}' in {suites_folder()}. {suggest(name, files)}")
    return files[name]


def rehearsal_file(name: str) -> Path | None:
    return _file_in(suite_file(name).parent / "rehearsal")


def describe(file: Path) -> str:
    try:
        document = read_document(file)
        if isinstance(document, dict) and "description" in document:
            return str(document["description"])
        from rigrun.load.loader import load_suite  # slower, but finds an inherited one

        return load_suite(file.parent.name, file).spec.description
    except UserError as error:
        return f"BROKEN: {error}"
