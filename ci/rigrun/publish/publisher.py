"""From the command's options to published runs."""

from collections.abc import Callable
from pathlib import Path

from rigrun.errors import UserError
from rigrun.publish.destination import find_destination
from rigrun.publish.folder import to_folder
from rigrun.publish.layout import Published, lay_out
from rigrun.publish.repository import to_repository
from rigrun.publish.runs import find_folders, finished_report


def publish(
    runs: list[str], to: str, branch: str | None, warn: Callable[[str], None]
) -> tuple[list[Published], list[str]]:
    """What was published, and why the rest was not. One broken run does not hold the others back."""
    destination, sources = find_destination(to, branch, "--to"), find_folders(runs)
    bundles, problems = [], []
    for source in sources:
        if isinstance(destination, Path) and destination.is_relative_to(source):
            raise UserError(f"--to {to} is inside the run in {source}.")
        try:
            bundles.append(lay_out(source, finished_report(source)))
        except UserError as error:
            problems.append(f"{source} is not published: {error}")
    bundles.sort(key=lambda bundle: bundle.started)
    try:
        if isinstance(destination, Path):
            return to_folder(bundles, destination, warn), problems
        return to_repository(bundles, destination, branch, warn) if bundles else [], problems
    except OSError as error:
        raise UserError(f"cannot publish to {to}: {error}.") from None
