"""A job's matrix becomes its instances, each with its values and its own settings."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from rigrun.errors import suggest
from rigrun.load import values
from rigrun.load.suite import JobSpec

Row = dict[str, str]

# The job's keys that an instance may set, and how each is read.
_SETTINGS: dict[str, Callable[[str], Any]] = {
    "devices": values.devices,
    "nodes": values.positive,
    "image": values.image,
    "venv": str,
    "runner": values.name,
    "timeout": values.duration,
}


class Instance(NamedTuple):
    labels: Row  # the values that name it
    variables: Row
    spec: JobSpec


def size(spec: JobSpec) -> int:
    """Before exclusions."""
    if isinstance(spec.matrix, dict):
        return math.prod(map(len, _axes(spec.matrix).values()))
    return 1 if spec.matrix is None else len(spec.matrix)


def instances(spec: JobSpec) -> list[Instance]:
    """Raises ValueError. An entry's settings are in its name only if its other values do not tell it apart."""
    if spec.matrix is None:
        return [Instance({}, {}, spec)]

    @functools.cache
    def spec_with(*settings: tuple[str, str]) -> JobSpec:
        return replace(spec, matrix=None, **{key: _SETTINGS[key](text) for key, text in settings})

    rows = _combine(spec.matrix) if isinstance(spec.matrix, dict) else spec.matrix
    is_list = not isinstance(spec.matrix, dict)
    plain = [{key: value for key, value in row.items() if key not in _SETTINGS} for row in rows]
    names = Counter(tuple(row.values()) for row in plain)
    return [
        Instance(
            labels if labels and is_list and names[tuple(labels.values())] == 1 else row,
            {key: value for key, value in row.items() if key != "timeout"},  # a new limit must not cause a rebuild
            spec_with(*((key, text) for key, text in row.items() if key in _SETTINGS)),
        )
        for row, labels in zip(rows, plain, strict=True)
    ]


def _axes(matrix: dict[str, tuple[Any, ...]]) -> dict[str, tuple[str, ...]]:
    return {key: items for key, items in matrix.items() if key != "exclude" or any(isinstance(it, str) for it in items)}


def _combine(matrix: dict[str, tuple[Any, ...]]) -> list[Row]:
    axes = _axes(matrix)
    for key, items in axes.items():
        if any(isinstance(item, dict) for item in items):
            raise ValueError(f"'{key}' takes plain values. Only 'exclude' takes mappings, and nothing else.")
    rows = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]
    for unwanted in () if "exclude" in axes else matrix.get("exclude", ()):
        for key, value in unwanted.items():
            if key not in axes:
                raise ValueError(f"'exclude' names '{key}', which is not among its keys. {suggest(key, axes)}")
            if value not in axes[key]:
                raise ValueError(f"'exclude' has '{value}', which is no value of {key}. {suggest(value, axes[key])}")
        rows = [row for row in rows if not unwanted.items() <= row.items()]
    return rows
