"""Reading the JSON that a benchmark or an eval left."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from rigrun.results import Problem, Reason

MAX_BYTES = 256 << 20  # a load generator may record every token
T = TypeVar("T")


class ResultError(Exception):
    """A result does not pass."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(reason, message)


def read_json(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        return checked(json.loads(file.read_bytes()), dict[str, Any], file.name)
    except (OSError, ValueError, RecursionError) as error:
        raise ResultError(
            Reason.NO_RESULTS, f"{file.name} cannot be read: {getattr(error, 'strerror', error)}"
        ) from None


def checked(value: Any, form: type[T], name: str) -> T:
    try:
        return msgspec.convert(value, form)
    except msgspec.ValidationError as error:
        raise ResultError(Reason.NO_RESULTS, f"{name} cannot be read: {error}") from None
