"""invoke shell"""

from invoke.context import Context
from invoke.exceptions import Exit

from rigrun.errors import UserError

from .command import command, words_after_dashes


@command(
    help={
        "job": "a job's name, or a pattern that fits one failed job",
        "run": "the run's folder or id (default: the newest under .rigrun/runs)",
    }
)
def shell(_: Context, job: str | None = None, run: str | None = None) -> None:
    """Open a shell in a failed job's tree, with its venv, container and devices. Words after `--` run there."""
    from rigrun.run.folders import find_run
    from rigrun.run.shell import open_shell

    if not job:
        raise UserError("name the job with --job. `invoke status` lists them.")
    if status := open_shell(find_run(run), job, words_after_dashes()):
        raise Exit(code=status)
