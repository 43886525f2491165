"""The three things that `invoke pin` does, each to the chosen suites' files."""

import contextlib
from pathlib import Path

from rigrun.console.text import say, short
from rigrun.errors import UserError
from rigrun.pin.move import apply_moves, plan_moves
from rigrun.pin.project import project_locks
from rigrun.pin.relock import locks_of, relock
from rigrun.pin.show import pins_of
from rigrun.pin.stated import choose, read


def show(files: dict[str, Path]) -> bool:
    """False if a suite is broken, which does not hide the others."""
    ok = True
    for name, file in files.items():
        try:
            lines = list(pins_of(read(name, file))) or ["no pins"]
        except UserError as error:
            lines, ok = [f"BROKEN: {error}"], False
        say("\n  ".join([name, *lines]))
    return ok


def move(files: dict[str, Path], options: list[str]) -> None:
    moves = plan_moves(options, [read(name, file) for name, file in files.items()])
    before = _commits()
    apply_moves(moves)
    for source, place, old, new in moves:
        change = f"stays at {old}" if old == new else f"{old} -> {new}"
        say(f"{source}: {change}  ({short(place.file)}:{place.line})")
    if changed := [f"{source} of {suite}" for suite, source in dict(_commits().items() - before.items())]:
        say(f"This moved {', '.join(sorted(changed))}.")


def _commits() -> dict[tuple[str, str], str | None]:
    """Of every suite, since those that were not chosen may share a file or an anchor."""
    commits: dict[tuple[str, str], str | None] = {}
    for suite, file in choose([]).items():
        with contextlib.suppress(UserError):
            commits |= {(suite, name): source.commit for name, source in read(suite, file).spec.sources.items()}
    return commits


def relock_all(files: dict[str, Path], upgrade: list[str]) -> bool:
    """False if a lock could not be made. That one is left as it was."""
    suites = [read(name, file) for name, file in files.items()]
    locks = [*locks_of(suites), *(lock for suite in suites for lock in project_locks(suite))]
    if not locks:
        lacking = "'requirements', or a 'project' without a lock of its own"
        raise UserError(f"there is nothing to relock: no venv of {', '.join(files)} has {lacking}.")
    ok = True
    for lock in locks:
        try:
            lines = relock(lock, upgrade) or ["no version changed"]
        except UserError as error:
            lines, ok = [f"NOT RELOCKED: {error}"], False
        say("\n  ".join([str(short(lock.file)), *lines]))
    return ok
