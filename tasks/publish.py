"""invoke publish"""

from invoke.context import Context

from rigrun.errors import UserError

from .command import command, warn

_HELP = {
    "run": "a run's folder or id, or a folder with runs below it (repeatable)",
    "to": "a git repository's url, a bare repository or a folder; a token goes in RIGRUN_PUBLISH_TOKEN",
    "branch": "the branch to push to, made if it is new (default: the repository's own default)",
}


@command(iterable=["run"], help=_HELP)
def publish(_: Context, run: list[str], to: str = "", branch: str | None = None) -> bool:
    """Put runs' reports, logs and results in a git repository or a folder."""
    from rigrun.publish import publisher

    if not (run and all(run) and to):
        raise UserError("name the runs and where they go: --run DIR --to REPOSITORY_OR_FOLDER.")
    published, problems = publisher.publish(run, to, branch, warn)
    for bundle, is_new in published:
        print(f"{'published' if is_new else 'already published'}: {', '.join(bundle.folders)}")
    for problem in problems:
        warn(problem)
    return not problems
