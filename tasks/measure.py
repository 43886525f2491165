"""invoke coverage. Invoke puts this folder on sys.path, where a file called coverage.py would hide coverage.py."""

from pathlib import Path

from invoke.context import Context

from .command import command


@command(
    iterable=["data", "map", "include", "exclude"],
    help={
        "data": "a file, folder or glob of coverage data, or a run's folder (default: the last run; repeatable)",
        "repo": "the root of the measured repository (default: a run's own source, else the current folder)",
        "base": "also gate the lines that changed since the repository forked from this branch or commit",
        "map": "MEASURED_FOLDER=FOLDER_IN_THE_REPOSITORY, for data from another machine (repeatable)",
        "include": "a pattern of the files that should be measured (repeatable)",
        "exclude": "a pattern of files that do not count (repeatable)",
        "min_total": "the least percentage of all lines",
        "min_changed": "the least percentage of changed lines",
        "whole_file": "apply --min-changed to the whole of each changed file",
        "out": "the folder for coverage.xml, coverage.html and junit.xml (default: .rigrun/coverage)",
    },
)
def coverage(
    _: Context,
    data: list[str],
    map: list[str],  # noqa: A002
    include: list[str],
    exclude: list[str],
    repo: str | None = None,
    base: str | None = None,
    min_total: str | None = None,
    min_changed: str | None = None,
    whole_file: bool = False,
    out: str = ".rigrun/coverage",
) -> bool:
    """Merge C++ and Python coverage, write its reports, and gate on all lines and on changed ones."""
    from rigrun.console.text import say, short
    from rigrun.coverage.outputs import HTML
    from rigrun.load.loader import threshold
    from rigrun.run.coverage.command import measure

    thresholds = {"min_total": min_total, "min_changed": min_changed}
    options = {key: threshold(f"--{key.replace('_', '-')}", text) for key, text in thresholds.items() if text}
    others = {"include": tuple(include), "exclude": tuple(exclude), "whole_file": whole_file}
    folder = Path(out).resolve()
    verdict = measure(data, repo, base, map, folder, options | {key: value for key, value in others.items() if value})
    say("\n  ".join([f"{verdict.status.upper()} coverage: {verdict.message}", *verdict.lines]))
    if (folder / HTML).exists():
        say(f"Report: {short(folder) / HTML}")
    return verdict.status == "passed"
