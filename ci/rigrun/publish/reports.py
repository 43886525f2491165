"""Reads back the reports that were published, or that runs left in their folders."""

import os
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from pathlib import Path

from rigrun.errors import UserError
from rigrun.publish.publisher import find_destination
from rigrun.publish.remote import Remote
from rigrun.publish.runs import BESIDE_REPORT, REPORT
from rigrun.report.model import Report, decode_report, read_report
from rigrun.results import JOURNAL
from rigrun.stage.git import git, records

_Warn = Callable[[str], None]
_Unread = tuple[str, Callable[[], Report]]


def reports_in(
    sources: Iterable[str], branch: str | None, warn: _Warn, seen: Container[str]
) -> Iterator[tuple[str, Report]]:
    """Each has a stamp that changes when it does, and is not read if that is in `seen`. A damaged one is left out."""
    for source in sources:
        place = find_destination(source, branch, "--restore")
        unread = _in_folder(place, seen, warn) if isinstance(place, Path) else _in_repository(place, branch, seen, warn)
        for stamp, read in unread:
            try:
                yield stamp, read()
            except UserError as error:
                warn(f"left out: {error}")


def _in_folder(top: Path, seen: Container[str], warn: _Warn) -> Iterator[_Unread]:
    if not top.exists():
        warn(f"{top} does not exist, so it has no runs yet.")
        return
    for parent, inner, names in os.walk(top, onerror=lambda error: warn(f"left out: {error}")):
        if REPORT in names and BESIDE_REPORT in names:
            about = Path(parent, REPORT).lstat()
            if (stamp := f"{parent!a} {about.st_size} {about.st_mtime_ns}") not in seen:
                yield stamp, partial(read_report, Path(parent))
        inner[:] = [] if JOURNAL in names else [name for name in inner if name != ".git"]


def _in_repository(url: str, branch: str | None, seen: Container[str], warn: _Warn) -> Iterator[_Unread]:
    with tempfile.TemporaryDirectory(prefix="rigrun-restore-") as scratch:
        remote = Remote(url, branch, Path(scratch))
        if not (tip := remote.fetch()):
            warn(f"{url} has no {remote.ref}, so it has no runs yet.")
            return
        listing = (record.split("\t", 1) for record in records(git(remote.clone, "ls-tree", "-rz", tip)))
        blobs = {f"/{path}": about.split()[2] for about, path in listing if " blob " in about}
        paths = {
            blob: path
            for path, blob in blobs.items()
            if blob not in seen and path.endswith(f"/{REPORT}") and path.removesuffix(REPORT) + BESIDE_REPORT in blobs
        }
        for blob, content in remote.contents(list(paths)):
            yield blob, partial(decode_report, content, url + paths[blob])
