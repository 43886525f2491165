"""What every task shares: a user's mistake is one message and exit status 2."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from invoke.exceptions import Exit
from invoke.tasks import Task

from rigrun.errors import UserError


def command(**settings: Any) -> Callable[[Callable[..., bool | None]], Task[Any]]:
    """Like Invoke's `@task`. A function that returns False exits with status 1; Invoke alone would ignore it."""

    def make_task(function: Callable[..., bool | None]) -> Task[Any]:
        @functools.wraps(function)
        def body(*args: Any, **kwargs: Any) -> None:
            try:
                outcome = function(*args, **kwargs)
            except UserError as error:
                raise Exit(f"rigrun: {error}", code=2) from None
            if outcome is False:
                raise Exit(code=1)

        return Task(body, auto_shortflags=False, **settings)

    return make_task


def warn(text: str) -> None:
    print(f"rigrun: {text}", file=sys.stderr)


def words_after_dashes() -> list[str]:
    """Invoke's own `remainder` has lost their quoting."""
    return sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []


def program_name() -> Literal["invoke", "rigrun"]:
    return "rigrun" if Path(sys.argv[0]).name == "rigrun" else "invoke"
