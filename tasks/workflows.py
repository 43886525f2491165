"""invoke workflows"""

from pathlib import Path

from invoke.context import Context

from .command import command, program_name

_HELP = {
    "check": "write nothing, and fail if a file differs from what the suites give",
    "out": "the folder of the workflows (default: .github/workflows)",
    "workflow": "only this workflow (repeatable)",
    "suites_from": "OWNER/NAME@COMMIT: for the tested project's own repository, which gets the suites from there",
}


@command(iterable=["workflow"], help=_HELP)
def workflows(
    _: Context, workflow: list[str], check: bool = False, out: str = "", suites_from: str | None = None
) -> bool:
    """Write GitHub workflows from the suites' `ci` blocks."""
    from rigrun.console.text import short
    from rigrun.load.project import project_folder
    from rigrun.workflows import files
    from rigrun.workflows.steps import parse_home

    out = out or str(short(project_folder() / ".github/workflows"))
    texts = files.render(workflow, None if suites_from is None else parse_home(suites_from))
    changes = list(files.changes(texts, Path(out).expanduser(), whole=not workflow))
    for file, old, new in changes:
        if check:
            print(files.difference(file, old, new))
        else:
            files.save(file, new)
            print(f"{'wrote' if new else 'removed'} {file}")
    if check and changes:
        print(f"{out} is out of date. Run `{program_name()} workflows` again, without --check.")
        return False
    print(f"{out} is up to date.")
    return True
