"""Finds a reader by its name or path, and binds its options."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_origin

import msgspec

from rigrun.errors import UserError, suggest
from rigrun.judge.readers._reading import NoResultsError, Output, Reader, Reading
from rigrun.judge.readers._validate import validated
from rigrun.load.catalog import bundled_readers
from rigrun.load.code import call, import_file
from rigrun.node.evidence.logs import shown
from rigrun.results import Problem, Reason

_BUILT_IN = {file.stem for file in Path(__file__).parent.glob("[!_]*.py")}


class _NoOptions(msgspec.Struct, frozen=True):
    pass


def find_reader(name: str, options: Mapping[str, Any]) -> Reader:
    """The reader of that name or absolute path, with its options checked and bound."""
    module = _module(name)
    file = Path(inspect.getfile(module))
    checked = call(file, _convert_options, name, getattr(module, "Options", _NoOptions), options)

    def read(output: Output) -> Reading:
        try:
            reading: Reading = module.read(output, checked)
        except NoResultsError as error:
            reading = Reading(problem=Problem(Reason.NO_RESULTS, shown(str(error))))
        return reading if name in _BUILT_IN else validated(reading)

    return functools.partial(call, file, read)


@functools.cache
def code_digest(name: str) -> str | None:
    """Covers a suite's reader and its neighbours, which it may import at any time. None for a built-in one."""
    if name in _BUILT_IN:
        return None
    module = _module(name)
    imported = [other for key, other in list(sys.modules.items()) if key.startswith(f"{module.__name__}.")]
    files = {Path(other.__file__) for other in imported if other.__file__}
    files.update(filter(Path.is_file, Path(inspect.getfile(module)).parent.glob("*.py")))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()[:20]


@functools.cache
def _module(name: str) -> ModuleType:
    if name in _BUILT_IN:
        return import_module(f"{__package__}.{name}")
    file = Path(name) if Path(name).is_absolute() else bundled_readers().get(name)
    if not file:
        advice = suggest(name, sorted({*_BUILT_IN, *bundled_readers()}))
        raise UserError(f"there is no reader '{name}'. {advice} Name your own by its path, such as ./my_log.py.")
    module = import_file(file)
    try:
        inspect.signature(module.read).bind("output", "options")
    except (AttributeError, TypeError):
        raise UserError(f"{file} has no function read(output, options).") from None
    return module


def _convert_options(name: str, form: Any, options: Mapping[str, Any]) -> Any:
    if not (isinstance(form, type) and issubclass(form, msgspec.Struct)):
        raise UserError(f"'Options' in {name} must be a subclass of msgspec.Struct.")
    fields = {field.encode_name: field for field in msgspec.structs.fields(form)}
    for option in options:
        if option not in fields:
            raise UserError(f"the reader '{name}' has no option '{option}'. {suggest(option, fields)}")
    lists = {key for key, field in fields.items() if get_origin(field.type) in (tuple, list)}
    options = {key: [value] if key in lists and isinstance(value, str) else value for key, value in options.items()}
    try:
        return msgspec.convert(options, form, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"options of the reader '{name}': {error}") from None
