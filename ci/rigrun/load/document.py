"""YAML as people wrote it: every scalar stays text, and every key remembers its line.

YAML's own typing turns `3.10`, `ON` and `010` into other values, so types are applied later, by what a key expects.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rigrun.errors import UserError

MAX_BYTES = 16 * 2**20
MAX_VALUES = 2_000_000  # with aliases expanded
MAX_DEPTH = 50
_ADVICE = {
    b"\t": "Indent with spaces, not tabs.",
    "\N{NO-BREAK SPACE}".encode(): "Replace the no-break space on this line, or the one before, with a plain one.",
    b"```": "Remove the Markdown fence.",
}
_QUOTING_ADVICE = "Check the indentation, and quote text that has ': ' or starts with a sign such as '*'."


class Place(NamedTuple):
    file: Path
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else str(self.file)


class Null(str):
    """An unquoted `null`, `~` or nothing: text where text is expected, elsewhere no value."""

    __slots__ = ()


class Mapping(dict[str, Any]):
    def __init__(self) -> None:
        self.places: dict[str, Place] = {}

    def put(self, key: str, value: Any, place: Place) -> None:
        self[key] = value
        self.places[key] = place


def read_document(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {file}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"{file} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    try:
        return _Builder(file, yaml.parse(content, yaml.CSafeLoader)).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        nearby = b"".join(content.splitlines()[max(line - 1, 0) : line + 1])
        advice = next((advice for sign, advice in _ADVICE.items() if sign in nearby), _QUOTING_ADVICE)
        raise UserError(f"{Place(file, line + 1)}: not valid YAML: {error.problem}. {advice}") from None
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not text: {str(error).splitlines()[0]}. Save it as UTF-8.") from None


class _Builder:
    def __init__(self, file: Path, events: Iterator[Any]) -> None:
        self.file = file
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def document(self) -> Any:
        found = [
            self.value(next(self.events), 0) for event in self.events if isinstance(event, yaml.DocumentStartEvent)
        ]
        documents = [document for document in found if not isinstance(document, Null)]
        if len(documents) > 1:
            raise UserError(f"{self.file} holds {len(documents)} YAML documents; remove the '---' between them.")
        return documents[0] if documents else Mapping()

    def refuse(self, event: Any, problem: str) -> UserError:
        return UserError(f"{Place(self.file, event.start_mark.line + 1)}: {problem}")

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.alias(event)
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            raise self.refuse(event, "YAML would drop the leading '!' of this value; put the value in quotes.")
        if depth > MAX_DEPTH:
            raise self.refuse(event, f"nested deeper than the limit of {MAX_DEPTH} levels.")
        before = self.values
        self.count(event, 1)
        value: Any
        if kind is yaml.ScalarEvent:
            is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            value = Null(event.value) if is_null else event.value
        elif kind is yaml.MappingStartEvent:
            value = self.mapping(depth + 1, in_braces=event.flow_style)
        else:
            value = [self.value(item, depth + 1) for item in self.until(yaml.SequenceEndEvent)]
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - before)
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self.refuse(event, f"'*{event.anchor}' names no anchor above it; if it is text, put it in quotes.")
        value, size = self.anchors[event.anchor]
        self.count(event, size)
        return value

    def count(self, event: Any, values: int) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            raise self.refuse(event, f"with aliases expanded, this is more than the limit of {MAX_VALUES:,} values.")

    def until(self, end: type) -> Iterator[Any]:
        while type(event := next(self.events)) is not end:
            yield event

    def mapping(self, depth: int, *, in_braces: bool) -> Mapping:
        mapping = Mapping()
        for event in self.until(yaml.MappingEndEvent):
            key = self.value(event, depth)
            if not isinstance(key, str):
                raise self.refuse(event, "a key must be text; put a value that starts with '{' or '[' in quotes.")
            if key in mapping:
                raise self.refuse(event, f"the key '{key}' is repeated; it is also on line {mapping.places[key].line}.")
            value = self.value(next(self.events), depth)
            if in_braces and isinstance(value, Null) and not value:  # {A: x,y} would set A to x, and y to nothing
                raise self.refuse(event, f"'{key}' has no value. In braces, write 'key: value', and quote any comma.")
            mapping.put(key, value, Place(self.file, event.start_mark.line + 1))
        if "<<" in mapping:
            _merge_aliases(mapping)
        return mapping


def _merge_aliases(mapping: Mapping) -> None:
    merged = mapping.pop("<<")
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, Mapping):
            raise UserError(f"{mapping.places['<<']}: '<<' takes a mapping or a list of mappings.")
        for key in other:
            if key not in mapping:
                mapping.put(key, other[key], other.places[key])
