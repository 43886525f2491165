"""Readers turn a job's output into metrics, test cases and a verdict.

A reader is a module of this package with an `Options` struct and `read(output, options) -> Reading`.
"""

import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_origin

import msgspec

from rigrun.errors import UserError, suggest
from rigrun.results import Curve, Problem

if TYPE_CHECKING:  # most runs never load lxml before their report
    from rigrun.judge.junit import Case


class Output(msgspec.Struct, frozen=True):
    log: Path
    files: Path  # the job's $JOB_DIR


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    metrics: dict[str, float] = {}
    curves: dict[str, Curve] = {}
    cases: tuple["Case", ...] = ()
    problem: Problem | None = None


Reader = Callable[[Output], Reading]


def find_reader(name: str, options: Mapping[str, Any]) -> Reader:
    """The reader of that name, with its options checked and bound."""
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    if name not in names:
        raise UserError(f"there is no reader '{name}'. {suggest(name, names)}")
    module = import_module(f"{__name__}.{name}")
    known = module.Options.__struct_encode_fields__
    for option in options:
        if option not in known:
            raise UserError(f"the reader '{name}' has no option '{option}'. {suggest(option, known)}")
    lists = {field.name for field in msgspec.structs.fields(module.Options) if get_origin(field.type) is tuple}
    options = {key: [value] if key in lists and isinstance(value, str) else value for key, value in options.items()}
    try:
        checked = msgspec.convert(options, module.Options, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"options of the reader '{name}': {error}") from None
    return lambda output: module.read(output, checked)
