"""invoke history"""

import time
from pathlib import Path

from invoke.context import Context

from rigrun.errors import UserError

from .command import command, warn

_HELP = {
    "suite": "only this suite (repeatable)",
    "only": "trends and flakes of only the jobs that fit; * and ? are special (repeatable)",
    "since": "count device-hours over only this long, such as 30d",
    "compare": "a run's folder or id; give it twice, the earlier run first",
    "restore": "add the runs in a folder, or in a repository that `publish` wrote (repeatable)",
    "branch": "the branch to restore from (default: the repository's own default)",
    "html": "write the last month at a glance to index.html in this folder",
    "json": "print JSON",
}


@command(iterable=["suite", "only", "compare", "restore"], help=_HELP)
def history(
    _: Context,
    suite: list[str],
    only: list[str],
    compare: list[str],
    restore: list[str],
    since: str | None = None,
    branch: str | None = None,
    html: str | None = None,
    json: bool = False,
) -> None:
    """Show trends, flaky tests and device-hours, compare two runs, or restore history."""
    import msgspec

    from rigrun.console.history import show_comparison, show_overview
    from rigrun.history.compare import compare as compare_runs
    from rigrun.history.overview import overview

    if sum(map(bool, (suite or only or since, compare, restore, html))) > 1 or (branch and not restore):
        raise UserError(
            "give one of: --restore with any --branch; --compare twice; --html; any of --suite, --only and --since."
        )
    if compare and len(compare) != 2:
        raise UserError("name two runs: --compare EARLIER --compare LATER.")
    answer: object
    if restore:
        answer = _restore(restore, branch, quiet=json)
    elif html is not None:
        answer = _write_index(html, quiet=json)
    elif compare:
        answer = compare_runs(*compare)
        if not json:
            show_comparison(answer)
    else:
        answer = overview(suite, only, _start_of(since))
        if not json:
            show_overview(answer)
    if json:
        print(msgspec.json.encode(answer).decode())


def _restore(sources: list[str], branch: str | None, *, quiet: bool) -> dict[str, int]:
    from rigrun.history.record import restore
    from rigrun.history.store import history_file
    from rigrun.node.wording import plural
    from rigrun.publish.reports import reports_in

    if not all(sources):
        raise UserError("--restore needs a folder or a repository, and was given an empty word.")
    added, held = restore(lambda seen: reports_in(sources, branch, warn, seen))
    if not quiet:
        print(f"Added {plural(added, 'run')} to {history_file()}, which holds {held:,}.")
    return {"added": added, "held": held}


def _write_index(folder: str, *, quiet: bool) -> dict[str, str]:
    from rigrun.publish.index import write_history_index

    if not folder:
        raise UserError("--html needs a folder, and was given an empty word.")
    file = write_history_index(Path(folder).expanduser().resolve())
    if not quiet:
        print(f"Wrote {file}")
    return {"html": str(file)}


def _start_of(period: str | None) -> float:
    from rigrun.load.values import duration

    try:
        return time.time() - duration(period) if period else 0
    except ValueError as error:
        raise UserError(f"--since: {error}") from None
