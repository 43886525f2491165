"""Reads back the reports that were published, or that runs left in their folders."""

import os
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from rigrun.errors import UserError
from rigrun.publish.destination import find_destination
from rigrun.publish.remote import Remote
from rigrun.publish.runs import BESIDE_REPORT, REPORT
from rigrun.report.model import Report, decode_report, read_report
from rigrun.results import JOURNAL
from rigrun.stage.git import git, records

_Warn = Callable[[str], None]
Found = tuple[str, str, Report]  # with a stamp that changes when it does, and its folder


def reports_in(sources: Iterable[str], branch: str | None, warn: _Warn, seen: Container[str]) -> Iterator[Found]:
    """A report is not read if its stamp is in `seen`. A damaged one is left out."""
    for source in sources:
        place = find_destination(source, branch, "--restore")
        yield from (
            in_folder(place, seen, warn) if isinstance(place, Path) else _in_repository(place, branch, seen, warn)
        )


def _read(stamp: str, folder: str, read: Callable[[], Report], warn: _Warn) -> Iterator[Found]:
    try:
        yield stamp, folder, read()
    except UserError as error:
        warn(f"left out: {error}")


def in_folder(top: Path, seen: Container[str], warn: _Warn) -> Iterator[Found]:
    for folder, stamp in stamps_in(top, warn).items():
        if stamp not in seen:
            yield from _read(stamp, folder, partial(read_report, Path(folder)), warn)


def stamps_in(top: Path, warn: _Warn) -> dict[str, str]:
    """By folder."""
    if not top.exists():
        warn(f"{top} does not exist, so it has no runs yet.")
        return {}
    stamps = {}
    for parent, inner, names in os.walk(top, onerror=lambda error: warn(f"left out: {error}")):
        has_report = REPORT in names and BESIDE_REPORT in names
        if has_report:
            about = Path(parent, REPORT).lstat()
            stamps[parent] = f"{parent!a} {about.st_size} {about.st_mtime_ns}"
        skipped = (".git", "jobs") if has_report else (".git",)
        inner[:] = [] if JOURNAL in names else sorted(name for name in inner if name not in skipped)
    return stamps


def _in_repository(url: str, branch: str | None, seen: Container[str], warn: _Warn) -> Iterator[Found]:
    with tempfile.TemporaryDirectory(prefix="rigrun-restore-") as scratch:
        remote = Remote(url, branch, Path(scratch))
        if tip := remote.fetch():
            yield from in_commit(remote, blobs_in(remote, tip), seen, warn)
        else:
            warn(f"{url} has no {remote.ref}, so it has no runs yet.")


def blobs_in(remote: Remote, commit: str) -> dict[str, str]:
    """By path."""
    listing = (record.split("\t", 1) for record in records(git(remote.clone, "ls-tree", "-rz", commit)))
    return {path: about.split()[2] for about, path in listing if " blob " in about}


def in_commit(remote: Remote, blobs: Mapping[str, str], seen: Container[str], warn: _Warn) -> Iterator[Found]:
    paths = {
        blob: path
        for path, blob in sorted(blobs.items())
        if blob not in seen and f"/{path}".endswith(f"/{REPORT}") and path.removesuffix(REPORT) + BESIDE_REPORT in blobs
    }
    for blob, content in remote.contents(list(paths)):
        read = partial(decode_report, content, f"{remote.url}/{paths[blob]}")
        yield from _read(blob, paths[blob].removesuffix(REPORT), read, warn)
