"""What the readers of short logs and JSON files share."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from rigrun.judge.readers._reading import NoResultsError, Output
from rigrun.node.evidence.result_files import matching, why_unmatched

MOST_BYTES = 16 << 20
T = TypeVar("T")


def end_of(log: Path) -> str:
    """The last MOST_BYTES of a log."""
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - MOST_BYTES))
        return file.read().decode(errors="replace").replace("\r\n", "\n")


def decode(text: str | bytes, form: type[T], place: str) -> list[T]:
    """One document, or a list of them."""
    try:
        value: Any = json.loads(text)  # unlike msgspec, json takes a BOM, UTF-16 and NaN
        return [msgspec.convert(item, form) for item in (value if isinstance(value, list) else [value])]
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise NoResultsError(f"{place} cannot be read: {error}") from None


def documents(output: Output, pattern: str, form: type[T]) -> Iterator[T]:
    """Those in the files under $JOB_DIR that fit the pattern. There is at least one."""
    if why := why_unmatched(output.files, pattern):
        raise NoResultsError(why)
    for file in sorted(matching(output.files, pattern)):
        if stale := output.why_stale(file):
            raise NoResultsError(stale)
        if file.stat().st_size > MOST_BYTES:
            raise NoResultsError(f"{file.name} is larger than {MOST_BYTES >> 20} MiB")
        if not (found := decode(file.read_bytes(), form, file.name)):
            raise NoResultsError(f"{file.name} holds no results")
        yield from found


def check_pattern(pattern: str, groups: int | None = None) -> None:
    """For an option that is a regular expression."""
    try:
        found = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    if groups not in (None, found):
        raise ValueError(f"'{pattern}' has {found} groups in parentheses, but needs {groups}")
