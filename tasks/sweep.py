"""Printing the matrix of a serving-benchmark sweep."""

from pathlib import Path

from invoke.context import Context
from invoke.exceptions import Exit

from rigrun.errors import UserError

from .command import command, words_after_dashes

_SUITE, _SOURCE = "e2e-sweep", "inferencex"


@command(iterable=["source"], help={"source": f"{_SOURCE}=PATH or {_SOURCE}=@REF: the tree whose generator runs"})
def sweep(_: Context, source: list[str]) -> None:
    """Print the rows of a sweep as JSON. `sweep -- --help` lists the words that go after `--`."""
    from rigrun.console.text import discard_output
    from rigrun.load.catalog import suite_file
    from rigrun.load.code import import_file
    from rigrun.load.loader import load_suite
    from rigrun.stage.sources import Sources, parse_overrides

    overrides = parse_overrides(source)
    if set(overrides) - {_SOURCE}:
        raise UserError(f"--source: the sweep's only source is '{_SOURCE}'.")
    suite = load_suite(_SUITE, suite_file(_SUITE))
    if not (suite.code and (print_rows := getattr(import_file(suite.code), "print_rows", None))):
        raise UserError(f"the code of {suite.file} has no print_rows, as that of the bundled {_SUITE} has.")
    try:
        chosen = overrides.get(_SOURCE, "@")  # a folder is only read, so it needs no copy
        tree = Sources(overrides, {}).tree(suite, _SOURCE).path if chosen.startswith("@") else Path(chosen)
    except UserError as error:
        raise Exit(f"rigrun: {error}", code=1) from None
    try:
        raise Exit(code=print_rows(tree, words_after_dashes()))
    except BrokenPipeError:
        discard_output()
