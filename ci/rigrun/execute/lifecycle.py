"""Opens, stops and clears a run on a host. The run's id is all that this needs, so it works after any crash."""

from rigrun.execute.attempt import ANY_SERIAL, Attempt, run_tag
from rigrun.execute.site import run_folder
from rigrun.hosts.host import Host
from rigrun.hosts.shell import compose


def stop_run(host: Host, root: str, run_id: str) -> None:
    """The stop file also ends a script that is only just starting."""
    _stop(host, run_tag(run_id) + ANY_SERIAL, f"{run_folder(root, run_id)}/stop")


def stop_attempt(host: Host, attempt: Attempt) -> None:
    _stop(host, attempt.tag, None)


def _stop(host: Host, tags: str, stop_file: str | None) -> None:
    host.ask(compose("execute/processes.sh", "execute/stop.sh", tags=tags, stop_file=stop_file))


def open_run(host: Host, root: str, run_id: str) -> None:
    """Makes the run's place under the root, and withdraws an earlier order to stop."""
    host.ask(compose("execute/open_run.sh", folder=run_folder(root, run_id)))


def clear_run(host: Host, root: str, run_id: str) -> None:
    """Removes the trees of a run that will not be resumed."""
    host.run(compose("execute/job.sh", "execute/clear_run.sh", folder=run_folder(root, run_id)), timeout=None)
