"""Private clusters on this machine."""

import shlex
import sys
from itertools import pairwise
from pathlib import Path

from invoke.context import Context

from rigrun.errors import UserError, suggest

from .command import command

_ACTIONS = ("up", "down", "status")


def _names_an_action() -> bool:
    """Invoke has no optional positional argument, so the action is one only when it is there."""
    words = sys.argv[sys.argv.index("lab") :] if "lab" in sys.argv else []
    return any(not word.startswith("-") and before not in ("--dir", "--action") for before, word in pairwise(words))


@command(
    positional=["action"] if _names_an_action() else [],
    help={
        "action": "up (the default), down or status",
        "dir": "the lab's folder (default: lab, in the cache)",
        "accounting": "also start slurmdbd and its database, for sacct and limits",
    },
)
def lab(_: Context, action: str | None = None, dir: str | None = None, accounting: bool = False) -> bool:  # noqa: A002
    """Bring up a private Slurm and sshd on loopback to try clusters with: lab [up|down|status]."""
    from rigrun.lab.control import Lab
    from rigrun.load.cluster import cache_folder

    action = action or "up"
    if action not in _ACTIONS:
        raise UserError(f"the lab has no action '{action}'. {suggest(action, _ACTIONS)}")
    chosen = Lab(Path(dir) if dir else cache_folder() / "lab")
    if action == "up":
        chosen.up(accounting=accounting)
    elif action == "down":
        chosen.down()
    stopped = [service for service in chosen.services if service not in chosen.running()]
    state = "down" if len(stopped) == len(chosen.services) else f"without {', '.join(stopped)}" if stopped else "up"
    print(f"The lab in {chosen.folder} is {state}.{'' if stopped else ' To use it:'}", file=sys.stderr)
    if not stopped:  # alone on standard output, for `eval`
        print("\n".join(f"export {name}={shlex.quote(value)}" for name, value in chosen.exports.items()))
    elif action == "down":
        print(f"unset {' '.join(chosen.exports)}")
    return action == "down" or not stopped
