"""Reads back the reports that were published, or that runs left in their folders."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from rigrun.errors import UserError
from rigrun.publish.publisher import find_destination
from rigrun.publish.remote import Remote
from rigrun.report.model import Report, decode_report, read_report
from rigrun.run.journal import FILE as JOURNAL
from rigrun.stage.git import git, records

_REPORT, _BESIDE_IT = "report.json", "run_stats.json"  # a job's own report.json has no such neighbour


def reports_in(source: str, branch: str | None, warn: Callable[[str], None]) -> Iterator[Report]:
    """One that is damaged does not hold the others back."""
    place = find_destination(source, branch, "--restore")
    if isinstance(place, Path) and not place.exists():
        warn(f"{source} does not exist, so it has no runs yet.")
    for read in _in_folder(place, warn) if isinstance(place, Path) else _in_repository(place, branch):
        try:
            yield read()
        except UserError as error:
            warn(f"left out: {error}")


def _in_folder(top: Path, warn: Callable[[str], None]) -> Iterator[Callable[[], Report]]:
    for parent, inner, names in os.walk(
        top, onerror=lambda error: warn(f"left out: {error}") if top.exists() else None
    ):
        if _REPORT in names and _BESIDE_IT in names:
            yield partial(read_report, Path(parent))
        inner[:] = [] if JOURNAL in names else [name for name in inner if name != ".git"]


def _in_repository(url: str, branch: str | None) -> Iterator[Callable[[], Report]]:
    with tempfile.TemporaryDirectory(prefix="rigrun-restore-") as scratch:
        remote = Remote(url, branch, Path(scratch))
        if not (tip := remote.fetch()):
            return
        listing = (record.split("\t", 1) for record in records(git(remote.clone, "ls-tree", "-rz", tip)))
        blobs = {f"/{path}": about.split()[2] for about, path in listing if " blob " in about}
        paths = {
            blob: path
            for path, blob in blobs.items()
            if path.endswith(f"/{_REPORT}") and path.removesuffix(_REPORT) + _BESIDE_IT in blobs
        }
        for blob, content in remote.contents(list(paths)):
            yield partial(decode_report, content, url + paths[blob])
