"""Looking after a run that has started."""

from pathlib import Path

from invoke.context import Context

from rigrun.errors import UserError

from .command import command

_RUN = "the run's folder or id (default: the newest under .rigrun/runs)"


@command(help={"run": _RUN, "json": "print JSON"})
def status(_: Context, run: str | None = None, json: bool = False) -> None:
    """Show where each job of a run stands."""
    import msgspec

    from rigrun.console.status import show_status
    from rigrun.run.folders import find_run
    from rigrun.run.watch import describe_run

    found = describe_run(find_run(run))
    if json:
        print(msgspec.json.encode(found).decode())
    else:
        show_status(found)


@command(help={"run": _RUN, "job": "a job's name or a pattern (default: all)", "follow": "keep printing until it ends"})
def logs(_: Context, run: str | None = None, job: str | None = None, follow: bool = False) -> None:
    """Print the logs of a run's jobs."""
    from rigrun.run.folders import find_run
    from rigrun.run.watch import print_logs

    print_logs(find_run(run), job, follow=follow)


@command(help={"run": _RUN})
def attach(_: Context, run: str | None = None) -> bool:
    """Wait for a detached run, write its report, and record its history."""
    from rigrun.run.attach import attach
    from rigrun.run.folders import find_run

    return attach(find_run(run))


@command(help={"run": "the run's folder or id", "cluster": "where to look, when the run's folder is gone"})
def cancel(_: Context, run: str | None = None, cluster: str | None = None) -> None:
    """End a run and all that it started, whether its runner is alive or was killed."""
    from rigrun.run.cancel import cancel_folder, cancel_on_cluster
    from rigrun.run.folders import find_run

    if not run:
        raise UserError("name the run to cancel with --run: its folder, or its id.")
    folder = find_run(run)
    if folder.exists():
        cancel_folder(folder)
    elif cluster:
        cancel_on_cluster(cluster, Path(run).name)
    else:
        raise UserError(f"there is no {folder}. If it was removed, give the run's id and its --cluster (here: local).")
