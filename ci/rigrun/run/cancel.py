"""Ends a run from outside: a live one through its runner, a killed one from its journal."""

import contextlib
import os
import signal
from pathlib import Path

from rigrun import command_log
from rigrun.console.progress import Progress
from rigrun.console.summary import show_summary
from rigrun.console.text import say
from rigrun.errors import UserError
from rigrun.execute.lifecycle import RunOnHost
from rigrun.hosts.host import named_hosts
from rigrun.node.users import own_root
from rigrun.results import JOURNAL, Problem, Reason
from rigrun.run.closing import LONGEST_STOP, abort_run, close, try_to_stop
from rigrun.run.detached.replay import replay
from rigrun.run.folders import is_run_id
from rigrun.run.journal import Journal, is_live, read_state
from rigrun.run.state import places_of

_RUNNER_STOPS_WITHIN = 30.0
_RESULTS_COME_WITHIN = 3600.0


def cancel_folder(folder: Path) -> None:
    if (runner := read_state(folder).runner) and is_live(folder):
        hostname, pid = runner
        if hostname != os.uname().nodename:
            raise UserError(f"the run is live on {hostname}; cancel it there.")
        _ask_to_stop(pid, folder)
    with contextlib.closing(Journal(folder, patience=_RUNNER_STOPS_WITHIN)) as journal, command_log.kept_in(folder):
        why = Problem(Reason.CANCELLED, "the run was cancelled")
        places = places_of(journal.state)
        if journal.state.detached:
            _catch_up(journal, places)
        leftovers = abort_run(journal, places, why, _RESULTS_COME_WITHIN)
        if not journal.state.run.ended:
            show_summary(close(journal), folder, journal.state.planned.request.resume_command(folder))
        if leftovers:
            raise UserError("\n".join(leftovers))
        say(f"Nothing of run {journal.state.run.id} is running.")


def _catch_up(journal: Journal, places: dict[str, RunOnHost]) -> None:
    """Jobs that ended while the run was detached keep their verdicts. If a cluster is out of reach, it stays so."""
    try_to_stop(list(places.values()), LONGEST_STOP)  # what is left is named when this is tried again
    progress = Progress(journal.state.run, journal.state.planned.jobs, journal.folder)
    progress.resumed(journal.state.results)
    replay(journal, places, progress)


def _ask_to_stop(pid: int, folder: Path) -> None:
    """Another `invoke cancel` also makes a run look live, when the runner's pid may be a stranger's by now."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if any(os.path.realpath(link) == str(folder / JOURNAL) for link in Path(f"/proc/{pid}/fd").iterdir()):
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)  # it may be suspended


def cancel_on_cluster(name: str, run_id: str) -> None:
    """For a run whose folder is gone."""
    if not is_run_id(run_id):
        raise UserError(f"'{run_id}' is neither a run's folder nor an id such as 20270102-110203-a1b2c3.")
    [host] = named_hosts([name])
    RunOnHost(host, host.remote(own_root)(host.root), run_id).stop(LONGEST_STOP)
    say(f"Nothing of run {run_id} is running on '{name}'.")
