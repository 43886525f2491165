"""Reads JUnit files into a tally, and spools their cases to disk for junit.xml and for the page's search."""

import os
import zlib
from binascii import b2a_base64
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import msgspec
from lxml import etree
from msgspec import Struct

from rigrun.errors import UserError
from rigrun.judge.junit.outcomes import HARDWARE, INCOMPLETE, JOB, OWN, REHEARSAL, SUITE
from rigrun.judge.junit.parse import UnreadableError
from rigrun.judge.junit.read import Suite, Totals, read_suites, set_marks, settle
from rigrun.judge.junit.write import Case, add_properties, suite_element, xml_text

from .model import UNKNOWN_HARDWARE, FileProblem, Place
from .quarantine import Cover
from .tally import Tally

MAX_WORKERS = 4
SLICE_WEIGHT = 2 << 20  # bytes of input that make a worker's task worth its cost
_FILE_WEIGHT = 4 << 10  # opening a file costs as much as reading this many bytes
_INDEX_BLOCK = 1 << 20


class Source(Struct, frozen=True):
    path: Path
    shown: str  # how the report names the file
    place: Place | None = None  # None: the file's own suites say
    rehearsal: bool = False
    expected: Totals | None = None  # what the report.json beside it counted
    metrics: dict[str, str] = {}  # of its job
    cover: Cover = Cover()


class Spool:
    """Writes NAME.suites, a run of <testsuite> elements, and NAME.index, lines of compressed blocks of cases."""

    def __init__(self, xml: IO[bytes], rows: IO[bytes]) -> None:
        self.tally = Tally()
        self._xml, self._rows = xml, rows

    def add_file(self, source: Source) -> Totals:
        """All of the file counts, or none of it."""
        tally = Tally()
        starts = self._xml.tell(), self._rows.tell()
        try:
            for suite in read_suites(source.path):
                if source.place and source.place.job:  # GitLab would take one test in two jobs for the same test
                    name = f"{source.place.suite} / {source.place.job} / {suite.element.get('name')}"
                    suite.element.set("name", xml_text(name))
                    add_properties(suite.element, source.metrics)
                place = self._add(tally, suite, source.place, source.rehearsal, source.cover)
                if INCOMPLETE in suite.marks and place not in source.cover.jobs:
                    tally.incomplete = [FileProblem(source.shown, suite.marks[INCOMPLETE])]
            if source.expected not in (None, tally.totals):
                raise UnreadableError("does not agree with the report.json beside it")
        except UnreadableError as error:
            for file, start in zip((self._xml, self._rows), starts, strict=True):
                file.truncate(file.seek(start))
            self.add_unreadable(FileProblem(source.shown, str(error)), source.place, source.rehearsal)
            return Totals(errored=1)
        self.tally.absorb(tally)
        return tally.totals

    def add_unreadable(self, problem: FileProblem, place: Place | None = None, rehearsal: bool = False) -> None:
        self.tally.unreadable.append(problem)
        case = Case(problem.file, "", "errored", f"{problem.file} {problem.reason}", kind=OWN + "unreadable")
        self.add_cases([case], place or Place("unreadable input"), rehearsal)

    def add_cases(self, cases: Iterable[Case], place: Place, rehearsal: bool, cover: Cover | None = None) -> None:
        self._add(self.tally, settle(suite_element(place.suite, cases)), place, rehearsal, cover or Cover())

    def _add(self, tally: Tally, suite: Suite, place: Place | None, rehearsal: bool, cover: Cover) -> Place:
        if place:
            marks = {SUITE: place.suite, HARDWARE: place.hardware, JOB: place.job, REHEARSAL: "true" * rehearsal}
            set_marks(suite, {name: value for name, value in marks.items() if value})
        else:
            name = suite.marks.get(SUITE) or suite.element.get("name", "")
            place = Place(name, suite.marks.get(HARDWARE, UNKNOWN_HARDWARE), suite.marks.get(JOB, ""))
        tally.rehearsal |= REHEARSAL in suite.marks
        noted = tally.add(suite, place, cover)
        self._xml.writelines([etree.tostring(suite.element, encoding="utf-8"), b"\n"])
        self._rows.write(msgspec.json.encode([place, suite.classnames, suite.names, suite.seconds, noted]) + b"\n")
        return place


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A place for spool files, from which finished outputs can be renamed into the folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".report-", dir=folder) as name:
            yield Path(name)
    except OSError as error:
        raise UserError(f"The report cannot be written to {folder}: {error.strerror}.") from None


@contextmanager
def spooling(stem: Path) -> Iterator[Spool]:
    with stem.with_suffix(".suites").open("wb") as xml, stem.with_suffix(".rows").open("w+b") as rows:
        yield Spool(xml, rows)
        rows.seek(0)
        with stem.with_suffix(".index").open("wb") as index:
            while block := rows.read(_INDEX_BLOCK) + rows.readline():
                index.write(b2a_base64(zlib.compress(block, 1)))
        rows.truncate(0)


def collect(sources: Sequence[Source], scratch: Path) -> tuple[Tally, list[Totals]]:
    """The tally of all sources, and each one's totals. The spool files sort in the sources' order."""
    slices = _slices(sources)
    stems = (scratch / f"files-{number:08}" for number in count())
    tally, totals = Tally(), []
    for part, part_totals in _read_slices(slices, stems):
        tally.absorb(part)
        totals += part_totals
    return tally, totals


def _read_slices(slices: list[list[Source]], stems: Iterator[Path]) -> Iterator[tuple[Tally, list[Totals]]]:
    workers = min(len(slices), MAX_WORKERS, os.cpu_count() or 1)
    if workers < 2:
        yield from map(_read_slice, slices, stems)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Not "spawn", which would run Nox or Invoke again in each worker.
    with ProcessPoolExecutor(workers, get_context("fork"), _end_with_parent) as pool:
        yield from pool.map(_read_slice, slices, stems)


def _end_with_parent() -> None:
    """A pool's workers would wait for ever after their parent is killed."""
    from multiprocessing import parent_process
    from threading import Thread

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=watch, daemon=True).start()


def _read_slice(sources: list[Source], stem: Path) -> tuple[Tally, list[Totals]]:
    with spooling(stem) as spool:
        return spool.tally, [spool.add_file(source) for source in sources]


def _slices(sources: Sequence[Source]) -> list[list[Source]]:
    slices: list[list[Source]] = []
    weight = SLICE_WEIGHT
    for source in sources:
        if weight >= SLICE_WEIGHT:
            slices.append([])
            weight = 0
        slices[-1].append(source)
        weight += _FILE_WEIGHT
        with suppress(OSError):  # reading it will say what is wrong
            weight += source.path.stat().st_size
    return slices
