"""A document becomes frozen structs. Each mistake is named with its file, line and key."""

import functools
from collections.abc import Iterable
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import msgspec

from rigrun.errors import UserError, suggest
from rigrun.load.document import Mapping, Null, Place

T = TypeVar("T")
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Where(NamedTuple):
    place: Place
    keys: tuple[str, ...] = ()

    def inside(self, container: Any, *keys: str) -> "Where":
        place = self.place
        for key in keys:
            if isinstance(container, Mapping) and key in container:
                place, container = container.places[key], container[key]
        return Where(place, (*self.keys, *keys))

    def refuse(self, problem: str) -> UserError:
        return UserError(f"{self.place}: {'.'.join(self.keys)}{': ' if self.keys else ''}{problem}")


def convert(value: Any, kind: type[T], where: Where) -> T:
    """`Annotated[T, parse]` reads text with `parse`. A struct's `__post_init__` may refuse it with a ValueError."""
    try:
        converted: T = _convert(value, kind, where)
    except ValueError as error:
        raise where.refuse(str(error)) from None
    return converted


def _convert(value: Any, kind: Any, where: Where) -> Any:
    if kind is Any:
        return _plain(value)
    if kind is str:
        return _text(value)
    origin, arguments = _parts(kind)
    if origin is Annotated:
        return arguments[1](_text(value))
    if origin in (Union, UnionType):
        return _convert(value, _pick(value, arguments), where)
    if origin is tuple:
        return tuple(convert(item, arguments[0], where) for item in (value if _is_list(value) else [value]))
    if origin is dict:
        return {
            convert(key, arguments[0], (inner := where.inside(value, key))): convert(item, arguments[1], inner)
            for key, item in _mapping(value).items()
        }
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return _struct(_mapping(value), kind, where)
    return _scalar(_text(value), kind, where)


@functools.cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind), get_args(kind)


def _pick(value: Any, choices: tuple[Any, ...]) -> Any:
    """The member of a union that has the value's shape."""
    shape = dict if isinstance(value, dict) else tuple if _is_list(value) else None
    kinds = [choice for choice in choices if choice is not NoneType]
    return next((kind for kind in kinds if _shape_of(kind) is shape), kinds[0])


def _shape_of(kind: Any) -> Any:
    return dict if isinstance(kind, type) and issubclass(kind, msgspec.Struct) else get_origin(kind)


def _is_list(value: Any) -> bool:
    """A suite's code may give a tuple, a range or a generator."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def _mapping(value: Any) -> dict[str, Any]:
    if isinstance(value, Null):
        return {}
    if not isinstance(value, dict):
        raise ValueError(f"expected a mapping (key: value), not {_describe(value)}.")
    return value if isinstance(value, Mapping) else {_text(key): item for key, item in value.items()}


def _text(value: Any) -> str:
    if type(value) is str and "\0" not in value:  # nearly all are, and a sweep has half a million
        return value
    if not isinstance(value, str | int | float | Path):
        raise ValueError(f"expected one value, not {_describe(value)}. If it is text, put it in quotes.")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if "\0" in text:
        raise ValueError("holds a NUL character, which no command or variable can carry.")
    return text


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if _is_list(value) else _text(value)


def _describe(value: Any) -> str:
    return "a mapping" if isinstance(value, dict) else "a list" if _is_list(value) else f"'{value}'"


def _scalar(text: str, kind: Any, where: Where) -> Any:
    if get_origin(kind) is Literal:
        if text.lower() not in get_args(kind):
            raise ValueError(f"'{text}' is not valid here. {suggest(text, get_args(kind))}")
        return text.lower()
    if kind is bool:
        if text.lower() not in _SWITCHES:
            raise ValueError(f"expected true or false, not '{text}'.")
        return _SWITCHES[text.lower()]
    if kind is Path:
        return (where.place.file.parent / Path(text).expanduser()).resolve()
    return text


@functools.cache
def _fields(kind: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def _struct(mapping: dict[str, Any], kind: type[msgspec.Struct], where: Where) -> Any:
    fields = _fields(kind)
    values: dict[str, Any] = {}
    for key, item in mapping.items():
        inner = where.inside(mapping, key)
        field = fields.get(key.lower())
        if field is None:
            raise Where(inner.place, where.keys).refuse(f"unknown key '{key}'. {suggest(key, fields)}")
        if field.name in values:
            raise inner.refuse("this key is repeated, in another letter case.")
        if item is None or isinstance(item, Null):
            raise inner.refuse("has no value. Give it one, or remove the key.")
        values[field.name] = convert(item, field.type, inner)
    for key, field in fields.items():
        if field.name not in values and field.required:
            raise ValueError(f"the key '{key}' is missing.")
    return kind(**values)
