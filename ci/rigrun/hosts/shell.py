"""Scripts are `.sh` files with quoted assignments in front. That is the only way a value reaches a shell."""

import functools
import shlex
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


@functools.cache
def fragment(name: str) -> str:
    """The text of `<stage>/scripts/<file>`, given as `<stage>/<file>`."""
    stage, file = name.split("/", 1)
    return (_PACKAGE / stage / "scripts" / file).read_text(encoding="utf-8").removeprefix("# shellcheck shell=bash\n")


def assignments(**values: str | int | Path | Iterable[str] | None) -> str:
    return "".join(f"{name}={_quoted(value)}\n" for name, value in values.items())


def _quoted(value: str | int | Path | Iterable[str] | None) -> str:
    if value is None or value is False:
        return ""
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, str | Path):
        return shlex.quote(str(value))
    return f"({shlex.join(value)})"


def compose(*fragments: str, **values: str | int | Path | Iterable[str] | None) -> str:
    return assignments(**values) + "".join(map(fragment, fragments))
