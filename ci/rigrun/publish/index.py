"""index.html, the last month at a glance: at the top of what is published, or of this machine's history."""

import hashlib
import os
import re
from collections.abc import Callable, Container, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.files import rewrite
from rigrun.history.entry import suites_aside
from rigrun.history.month import Month, month_of
from rigrun.history.record import add_report
from rigrun.history.store import memory_store, open_store
from rigrun.judge.junit.write import xml_text
from rigrun.report.html import filled
from rigrun.report.model import Report

INDEX = "index.html"
FOREIGN = f"its {INDEX} is not rigrun's, so it is left as it is, and the runs have no index."
_MARK = b'<meta name="generator" content="rigrun">'
_GAPS_LISTED = 3
_PUBLISHED = b'"older":['
_DATA = re.compile(rb'<script type="application/json" id="data">([^<]*)')

Warn = Callable[[str], None]
# Yields the reports whose stamps are not among those given: each one's stamp, its folder below the top, and itself.
Reader = Callable[[Container[str], Warn], Iterable[tuple[str, str, Report]]]


class _Older(Struct, frozen=True):
    """Digests of the stamps of reports from before the month. The page keeps them, so that none is read again."""

    older: frozenset[str] = frozenset()

    def __contains__(self, stamp: object) -> bool:
        return _digest(str(stamp)) in self.older


class _Merged(NamedTuple):
    """What a merged report lacked. No run's own report can show that."""

    started: float
    suites: tuple[str, ...]
    page: str
    gaps: list[str]


def _digest(stamp: str) -> str:
    return hashlib.sha256(stamp.encode()).hexdigest()[:16]


def is_foreign(page: bytes | None) -> bool:
    return page is not None and _MARK not in page


def index_of(read: Reader, earlier: bytes | None) -> bytes:
    """It follows from the reports alone, so that publishers agree on it, and a run that was deleted leaves it."""
    known, started, damaged = _older_in(earlier or b""), {}, list[str]()
    merged: list[_Merged] = []
    with memory_store() as store:
        for stamp, folder, report in read(known, damaged.append):
            add_report(store, report, folder)
            started[_digest(stamp)] = max((run.started for run in report.runs), default=0)
            if report.is_merged and any(set(run.suites) - suites_aside(run) for run in report.runs):
                merged.append(_merged(report, folder))
        month = month_of(store)
    latest = {it.suites: it for it in sorted(merged) if it.started >= month.since}
    older = known.older | {digest for digest, time in started.items() if time < month.since}
    return _page(month, older=sorted(older), damaged=len(damaged), gaps=[it for it in latest.values() if it.gaps])


def _merged(report: Report, folder: str) -> _Merged:
    missing = [group for group in report.failures if group.kind == "missing"]
    gaps = [*(group.message for group in missing), *(f"{it.file}: {it.reason}" for it in report.unreadable)]
    suites = {*(suite for run in report.runs for suite in run.suites), *(it.name for of in missing for it in of.tests)}
    page = str(PurePosixPath(xml_text(folder), "report.html"))
    return _Merged(max(run.started for run in report.runs), tuple(sorted(suites)), page, gaps[:_GAPS_LISTED])


def _older_in(page: bytes) -> _Older:
    found = _DATA.search(page)
    try:
        return msgspec.json.decode(found[1] if found else b"{}", type=_Older)
    except msgspec.DecodeError:
        return _Older()


def write_history_index(folder: Path) -> Path:
    """Links lead from the folder to the reports that are still there."""

    def link(page: str) -> str:
        return os.path.relpath(folder / page, folder) if page and os.path.isfile(folder / page) else ""  # noqa: PTH113

    file = folder / INDEX
    try:
        if is_foreign(earlier := content_of(file)):
            raise UserError(f"{file} is not rigrun's, and would be replaced. Choose another folder.")
        if _PUBLISHED in (earlier or b""):
            raise UserError(f"{file} is of the runs published there, which history may lack. Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        with open_store() as store:
            month = month_of(store)
        runs = {name: replace(run, page=link(run.page)) for name, run in month.runs.items()}
        rewrite(file, _page(replace(month, runs=runs)))
    except OSError as error:
        raise UserError(f"{file} cannot be written: {error.strerror}.") from None
    return file


def content_of(file: Path) -> bytes | None:
    """A link or a folder is never ours, and reads as empty."""
    return b"" if file.is_symlink() or file.is_dir() else file.read_bytes() if file.exists() else None


def _page(month: Month, **more: object) -> bytes:
    return b"".join(filled("month.html", {"month": month, **more}, {}))
