"""JSON Schemas for editors, made from the same types as the loader. `python -m rigrun.load.schema` rewrites them."""

import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from rigrun.load import values
from rigrun.load.cluster import Cluster
from rigrun.load.suite import SuiteSpec

FOLDER = Path(__file__).with_name("schemas")
Schema = dict[str, Any]

# An editor reads `3.10` and `ON` as a number and a switch, where rigrun keeps the text.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_BY_PARSER: dict[Any, Schema] = {
    values.count: {"type": "integer", "minimum": 0},
    values.devices: {"type": "number", "minimum": 0},
    values.positive: {"type": "integer", "minimum": 1},
    values.shards: {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 999}, {"enum": ["auto"]}]},
    values.number: {"type": ["number", "string"], "pattern": f"^{values.NUMBER}$"},
    values.duration: {"type": "string", "pattern": f"^{values.DURATION}$", "examples": ["90s", "60m", "2h"]},
    values.commit: {"type": ["string", "number"], "pattern": f"^{values.COMMIT}$"},
}


def schemas() -> dict[str, str]:
    """Each file's name and text. No key is required and any may be null, as `extends` supplies and removes keys."""
    suite = _describe(SuiteSpec)
    suite["properties"]["extends"] = _describe(tuple[Path, ...])
    both = {"suite": suite, "clusters": _describe(dict[str, Cluster])}
    header = {"$schema": "http://json-schema.org/draft-07/schema#"}
    return {
        f"{name}.schema.json": json.dumps(header | {"title": f"rigrun's {name}.yaml"} | schema, separators=(",", ":"))
        + "\n"
        for name, schema in both.items()
    }


def _describe(kind: Any) -> Schema:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        choices = [_describe(choice) for choice in arguments if choice is not NoneType]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    if origin is tuple:
        item = _describe(arguments[0])
        return {"anyOf": [{"type": "array", "items": item}, item]}
    if origin is dict:
        return {"type": "object", "additionalProperties": _nullable(_describe(arguments[1]))}
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        fields = {field.encode_name: _nullable(_describe(field.type)) for field in msgspec.structs.fields(kind)}
        return {"type": "object", "properties": fields, "additionalProperties": False}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is Annotated:
        return _BY_PARSER.get(arguments[1], _TEXT)
    return {} if kind is Any else {"type": "boolean"} if kind is bool else _TEXT


def _nullable(schema: Schema) -> Schema:
    if "type" in schema:
        types = schema["type"]
        return schema | {"type": [*(types if isinstance(types, list) else [types]), "null"]}
    return {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}


if __name__ == "__main__":
    for file, text in schemas().items():
        (FOLDER / file).write_text(text)
