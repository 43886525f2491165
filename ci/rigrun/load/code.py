"""A suite's optional `suite.py`: `jobs(arguments, context)` makes jobs, `finish(folder, run, jobs)` writes files."""

import functools
import sys
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

from rigrun.errors import UserError


class Context(NamedTuple):
    """What `jobs` may know besides the session's arguments."""

    rehearsal: bool
    source: Callable[[str], Path]  # fetches the named source when called


def find_function(code: Path | None, name: Literal["jobs", "finish"]) -> Callable[..., Any] | None:
    function = getattr(import_file(code), name, None) if code else None
    return functools.partial(call, code, function) if code and function else None


@functools.cache
def import_file(code: Path) -> ModuleType:
    """Its folder is its package, so it can import its neighbours relatively."""
    name = f"rigrun_suite_{abs(hash(code))}"
    spec = spec_from_file_location(name, code, submodule_search_locations=[str(code.parent)])
    if not (spec and spec.loader and code.is_file()):
        raise UserError(f"{code} is not a Python file.")
    module = sys.modules[name] = module_from_spec(spec)
    call(code, spec.loader.exec_module, module)
    return module


def call(code: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    """Whatever goes wrong in the function becomes a UserError that names its line in `code`."""
    try:
        return function(*arguments)
    except (UserError, KeyboardInterrupt):
        raise
    except BaseException as error:
        import traceback

        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(code)]
        line = f":{frames[-1].lineno}" if frames else ""
        raise UserError(f"{code}{line}: {type(error).__name__}: {error}") from error
