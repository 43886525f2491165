"""The JSON lines between the runner and the node program. Named tuples and enums arrive as what they were."""

from __future__ import annotations

import json
from enum import Enum
from importlib import import_module
from typing import Any, NamedTuple

READY = b"rigrun-ready\n"  # whatever a login script prints comes before this
_PACKAGE = "rigrun.node."
_TYPE = "@type"


class Call(NamedTuple):
    number: int
    function: str
    arguments: list[Any]
    keywords: dict[str, Any]


class Reply(NamedTuple):
    number: int
    value: Any = None
    error: str = ""


class CommandLog(NamedTuple):
    """A program that the node ran."""

    command: list[str]
    seconds: float
    status: int


def name_of(thing: Any) -> str:
    """The name by which a function or a type of this package travels."""
    return f"{thing.__module__[len(_PACKAGE) :]}.{thing.__name__}"


def resolve(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(_PACKAGE + module), attribute)


def to_plain(value: Any) -> Any:
    """What `json` can write. Fields that hold their defaults are left out."""
    if isinstance(value, Enum):
        return {_TYPE: name_of(type(value)), "value": value.value}
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if not isinstance(value, (list, tuple)):
        return value
    if not hasattr(value, "_fields"):
        return [to_plain(item) for item in value]
    kind: Any = type(value)
    defaults = kind._field_defaults
    fields = {key: to_plain(item) for key, item in zip(kind._fields, value) if item != defaults.get(key, ...)}
    return {_TYPE: name_of(kind), **fields}


def _from_plain(fields: dict[str, Any]) -> Any:
    if _TYPE not in fields:
        return fields
    kind = resolve(fields.pop(_TYPE))
    if not issubclass(kind, (tuple, Enum)):
        raise ValueError(f"{kind} is no message")
    return kind(**fields)


_DECODER = json.JSONDecoder(object_hook=_from_plain)


def encode(message: Any) -> bytes:
    return json.dumps(to_plain(message)).encode() + b"\n"


def decode(line: bytes) -> Any:
    return _DECODER.decode(line.decode())
