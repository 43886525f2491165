"""Printing the matrix of a serving-benchmark sweep."""

import functools
import json
import os
from pathlib import Path

from invoke.context import Context
from invoke.exceptions import Exit

from rigrun.errors import UserError

from .command import command, words_after_dashes

_SUITE, _SOURCE = "e2e-sweep", "inferencex"


@command(iterable=["source"], help={"source": f"{_SOURCE}=PATH or {_SOURCE}=@REF: where else to look for the files"})
def sweep(_: Context, source: list[str]) -> None:
    """Print the rows of a sweep as JSON. `sweep -- --help` lists the words that go after `--`."""
    from rigrun.console.text import discard_output
    from rigrun.sweep.arguments import UsageError
    from rigrun.sweep.github import write_outputs
    from rigrun.sweep.matrix import generate, here_or_in

    overrides = _overrides(source) if source else {}
    try:
        rows = generate(words_after_dashes(), here_or_in(functools.cache(lambda: _fetch(overrides))))
        if outputs := os.environ.get("GITHUB_OUTPUT"):
            write_outputs(rows, Path(outputs))
    except UserError as error:
        raise Exit(f"rigrun: {error}", code=2 if isinstance(error, UsageError) else 1) from None
    try:
        print(json.dumps(rows), flush=True)
    except BrokenPipeError:
        discard_output()


def _overrides(options: list[str]) -> dict[str, str]:
    from rigrun.stage.sources import parse_overrides

    overrides = parse_overrides(options)
    if set(overrides) != {_SOURCE}:
        raise UserError(f"--source: the sweep's only source is '{_SOURCE}'.")
    return overrides


def _fetch(overrides: dict[str, str]) -> Path:
    if not overrides.get(_SOURCE, "@").startswith("@"):
        return Path(overrides[_SOURCE])  # only read, so it needs no copy
    from rigrun.load.catalog import suite_file
    from rigrun.load.loader import load_suite
    from rigrun.stage.sources import Sources

    return Sources(overrides, {}).tree(load_suite(_SUITE, suite_file(_SUITE)), _SOURCE).path
