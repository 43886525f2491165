"""Whether a job that exited 0 is sure to pass when it is judged. Anything unusual is a doubt, and left to the judge."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping
from xml.etree import ElementTree

from rigrun.node.detached.plan import Expected
from rigrun.node.evidence.result_files import is_older, matching, why_unmatched
from rigrun.node.evidence.sessions import gap_between, gaps_in, read_recorded
from rigrun.node.evidence.stops import early_stop
from rigrun.node.record import read_record
from rigrun.node.status import read_status

_PROLOG = 1 << 16  # bytes
_USUAL_TAGS = {"testsuites", "testsuite", "testcase", "properties", "property", "system-out", "system-err", "skipped"}
_USUAL_VALUES = {"failures": ("0",), "errors": ("0",), "status": ("run", "passed", "disabled")}


class DoubtError(Exception):
    pass


def passed_tests(expected: Expected, folder: Path) -> int | None:
    """Of one attempt. None if there is a doubt."""
    try:
        return _count(expected, folder)
    except (DoubtError, OSError, ValueError, LookupError, ImportError, ElementTree.ParseError):
        return None


def is_complete(expected: Expected, shards: Mapping[Path, int]) -> bool:
    """`shards` has the passed tests of each of the job's, by its last attempt."""
    has_gap = expected.has_plugin and gap_between([read_recorded(folder) for folder in shards])
    return not has_gap and sum(shards.values()) >= expected.least_tests


def _count(expected: Expected, folder: Path) -> int:
    record, status = read_record(folder), read_status(folder)
    files = {file.resolve() for pattern in expected.junit for file in matching(folder / "files", pattern)}
    is_unmatched = any(why_unmatched(folder / "files", pattern) for pattern in expected.junit)
    is_stale = record.stale or any(is_older(file, status) for file in files)
    if record.is_unused or is_stale or is_unmatched or early_stop(folder / "log", has_failures=False):
        raise DoubtError
    if not expected.has_plugin:
        return sum(map(passed_cases, files))
    recorded = read_recorded(folder)
    if not recorded.sessions or any(gaps_in(recorded)) or any(session.failed for session in recorded.sessions):
        raise DoubtError
    files -= {(folder / "files" / session.collection.junit).resolve() for session in recorded.sessions}
    results = (result for session in recorded.sessions for result in session.results.values())
    return sum(result.status != "skipped" for result in results) + sum(map(passed_cases, files))


def passed_cases(junit: Path) -> int:
    with junit.open("rb") as file:
        if b"<!DOCTYPE" in file.read(_PROLOG).replace(b"\0", b""):  # this parser would expand its entities
            raise DoubtError
    passed = set()
    for _, element in ElementTree.iterparse(junit):
        if not _is_usual(element):
            raise DoubtError
        if element.tag == "testcase":
            if element.get("status") != "disabled" and element.find("skipped") is None:
                passed.add((element.get("classname"), element.get("name")))
            element.clear()
    return len(passed)


def _is_usual(element: ElementTree.Element) -> bool:
    name = element.get("name", "")
    return (
        element.tag in _USUAL_TAGS
        and all(element.get(key, usual[0]) in usual for key, usual in _USUAL_VALUES.items())
        and bool(name or element.tag != "testcase")
        and not name.startswith("rigrun.")
        and element.get("message") != "User interrupt"
    )
