"""invoke pin"""

from invoke.context import Context

from .command import command

_HELP = {
    "suite": "only this suite and its rehearsal, or SUITE/rehearsal (repeatable; default: all)",
    "source": "move a source: NAME=@REF, or NAME for the tip of its default branch (repeatable)",
    "relock": "resolve each requirements.in into its lock, keeping the pins that still fit",
    "upgrade": "relock, and move every package to its newest release",
    "upgrade_package": "relock, and move this package to its newest release (repeatable)",
}


@command(iterable=["suite", "source", "upgrade_package"], help=_HELP)
def pin(
    _: Context,
    suite: list[str],
    source: list[str],
    upgrade_package: list[str],
    relock: bool = False,
    upgrade: bool = False,
) -> bool:
    """Show the suites' pins, move a source to another commit, or relock requirements."""
    from rigrun.pin import actions
    from rigrun.pin.stated import choose

    files = choose(suite)
    upgrades = ["--upgrade"] * upgrade + [f"--upgrade-package={name}" for name in upgrade_package]
    if not (source or relock or upgrades):
        return actions.show(files)
    if source:
        actions.move(files, source)
    return actions.relock_all(files, upgrades) if relock or upgrades else True
