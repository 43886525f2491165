"""Small files beside the history: how long each test took, and what failed last time. They never decide a verdict."""

import contextlib
from pathlib import Path
from typing import TypeVar

import msgspec

from rigrun.history.entry import Subject
from rigrun.history.store import history_file
from rigrun.load.project import project_folder
from rigrun.node.files import replace_text
from rigrun.plan.job import digest
from rigrun.plan.select import Failure

T = TypeVar("T")


def read_times(subject: Subject) -> dict[str, float]:
    return read_note(_file("times", *subject), dict[str, float])


def write_times(subject: Subject, seconds: dict[str, float]) -> None:
    write_note(_file("times", *subject), seconds)


def read_failures(suite: str) -> dict[str, Failure]:
    """Of this checkout, by job id."""
    return read_note(_file("failures", str(project_folder()), suite), dict[str, Failure])


def write_failures(suite: str, failures: dict[str, Failure]) -> None:
    write_note(_file("failures", str(project_folder()), suite), failures)


def _file(kind: str, *key: str) -> Path:
    return Path(f"{history_file()}.notes", f"{kind}-{digest(key)}.json")


def read_note(file: Path, kind: type[dict[str, T]]) -> dict[str, T]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return {}


def write_note(file: Path, value: object) -> None:
    with contextlib.suppress(OSError):  # the run already says so if the history cannot be written
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_text(str(file), msgspec.json.encode(value).decode())
