"""Who starts a cluster's jobs: `local` as children of this process, `polled` by scripts that it sends to a host."""

from collections.abc import Callable
from pathlib import Path

from rigrun.execute.launchers.local import LocalLauncher
from rigrun.execute.launchers.protocol import Launcher
from rigrun.execute.lifecycle import RunOnHost


def make_launcher(
    run: RunOnHost, folder: Path, notify: Callable[[str], None], withheld: tuple[str, ...] = ()
) -> Launcher:
    """No job inherits the variables named in `withheld`, whatever pattern they fit."""
    if run.host.cluster.runs_in_place:
        return LocalLauncher(run, folder, withheld)
    from rigrun.execute.launchers.polled import PolledLauncher

    return PolledLauncher(run, folder, notify, withheld)
