"""From a command line to the rows that it selects."""

import os
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from rigrun.errors import UserError, suggest
from rigrun.sweep.arguments import DEFAULT_RUNNERS, parse
from rigrun.sweep.commands import COMMANDS
from rigrun.sweep.config import read_configs, read_runners
from rigrun.sweep.filters import listed, notice
from rigrun.sweep.rows import Row, Selected, mark_evals

MAX_ROWS = 100_000
Find = Callable[[str], Path]  # resolves a path as it was typed


def generate(words: Sequence[str], find: Find) -> list[Row]:
    return [selected.row for selected in select(words, find)]


def select(words: Sequence[str], find: Find) -> list[Selected]:
    """There is at least one row. Notices go to standard error."""
    options = parse(words)
    setups = read_configs(map(find, options.config_files))
    # The default runner file may cost a download, so it is read only when a flag needs it.
    needs_runners = options.command != "test-config" and (options.runner_type or options.runner_node_filter)
    runners = runners_of(words, find) if options.runner_config or needs_runners else {}
    chosen = list(islice(COMMANDS[options.command](setups, options, runners), MAX_ROWS + 1))
    if len(chosen) > MAX_ROWS:
        raise UserError(f"this selects more than the limit of {MAX_ROWS:,} rows. Narrow it with a filter.")
    if options.run_evals or options.evals_only:
        return _with_evals(chosen, only=options.evals_only)
    return chosen


def runners_of(words: Sequence[str], find: Find) -> dict[str, tuple[str, ...]]:
    """The nodes of each runner type, from the file that these words name."""
    return read_runners(find(parse(words).runner_config or DEFAULT_RUNNERS))


def _with_evals(chosen: list[Selected], *, only: bool) -> list[Selected]:
    mark_evals(selected.row for selected in chosen)
    if not (marked := [selected for selected in chosen if selected.row["run-eval"]]):
        lengths = listed(f"{row['isl']}/{row['osl']}" for row, _, _ in chosen)
        why = f"Only single-node rows of 1k8k (1024/8192) run evals; the selected rows have {lengths}."
        if only:
            raise UserError(f"--evals-only leaves no rows. {why}")
        notice(f"--run-evals marks no row. {why}")
    return marked if only else chosen


def here_or_in(source: Callable[[], Path]) -> Find:
    """A `find` that looks in the current folder, and calls `source` only for what is not there."""

    def find(typed: str) -> Path:
        path = Path(os.path.expanduser(typed))  # noqa: PTH111 (pathlib raises for an unknown user)
        if path.is_absolute() or os.path.lexists(path):
            return path
        try:
            pinned = source() / path
        except UserError as error:
            raise UserError(f"{typed} is not in {Path.cwd()}, and the pinned source is not at hand: {error}") from None
        if not os.path.lexists(pinned):
            nearby = [
                str(path.with_name(file.name)) for place in (path, pinned) for file in place.parent.glob("*.y*ml")
            ]
            hint = f" {suggest(typed, nearby)}" if nearby else ""
            raise UserError(f"{typed} is neither in {Path.cwd()} nor in the pinned source.{hint}")
        return pinned

    return find
