"""What every task shares: `--verbose`, and that a user's mistake is one message and exit status 2."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

from invoke.context import Context
from invoke.exceptions import Exit
from invoke.tasks import Task

from rigrun.errors import UserError
from rigrun.run.options import OPTIONS


def command(**settings: Any) -> Callable[[Callable[..., bool | None]], Task[Any]]:
    """Like Invoke's `@task`. A function that returns False exits with status 1; Invoke alone would ignore it."""

    def make_task(function: Callable[..., bool | None]) -> Task[Any]:
        @functools.wraps(function)
        def body(context: Context, *args: Any, verbose: bool = False, **kwargs: Any) -> None:
            if verbose:
                from rigrun import command_log

                command_log.show()
            try:
                _require_values(settings.get("iterable", ()))
                outcome = function(context, *args, **kwargs | _dry_run(context, function))
            except UserError as error:
                raise Exit(f"rigrun: {error}", code=2) from None
            except OSError as error:
                cause = f"{error.filename}: {error.strerror}" if error.filename else error
                raise Exit(f"rigrun: {cause}.", code=2) from None
            if outcome is False:
                raise Exit(code=1)

        signature = inspect.signature(function)
        verbose = inspect.Parameter("verbose", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=False)
        body.__signature__ = signature.replace(parameters=[*signature.parameters.values(), verbose])  # type: ignore[attr-defined]
        settings["help"] = {**settings.get("help", {}), "verbose": OPTIONS["verbose"]}
        return Task(body, auto_shortflags=False, **settings)

    return make_task


def _require_values(repeatable: Iterable[str]) -> None:
    """Invoke drops a repeatable option that comes last with no value, as in `--expect $UNSET`."""
    last = sys.argv[sys.argv.index("--") - 1 if "--" in sys.argv else -1]
    if last in (f"--{name.replace('_', '-')}" for name in repeatable):
        raise UserError(f"{last} needs a value.")


def _dry_run(context: Context, function: Callable[..., bool | None]) -> dict[str, bool]:
    """Invoke accepts its own `--dry` anywhere, but applies it only to commands that it runs itself."""
    if not context.config.run.dry:
        return {}
    if "dry_run" not in inspect.signature(function).parameters:
        raise UserError(f"{function.__name__} has no dry run, so it takes no --dry.")
    return {"dry_run": True}


def warn(text: str) -> None:
    print(f"rigrun: {text}", file=sys.stderr)


def words_after_dashes() -> list[str]:
    """Invoke's own `remainder` has lost their quoting."""
    return sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []


def program_name() -> Literal["invoke", "rigrun"]:
    return "rigrun" if Path(sys.argv[0]).name == "rigrun" else "invoke"
