"""JUnit XML, read one way for a job's verdict and for the report.

`parse` cuts a file into flat suites, `attempts` folds the elements that are one test, `outcomes` decides each case,
and `read` joins the three. `write` goes the other way.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from lxml import etree
from msgspec import Struct
from msgspec.structs import asdict

from .outcomes import INCOMPLETE
from .parse import UnreadableError
from .read import Totals, read_suites, settle
from .write import Case, suite_element

__all__ = ["Case", "Summary", "summarize", "titles_by_status", "write_cases"]

SHOWN_FAILURES = 10


class Summary(Struct, frozen=True):
    passed: int = 0
    failed: int = 0
    errored: int = 0
    skipped: int = 0
    flaky: int = 0
    unreadable: str | None = None  # the reason; every count is then 0
    failures: tuple[str, ...] = ()  # the first few, as "test name: message"
    incomplete: str | None = None  # a sign that tests are missing, which keeps the report from being ok


def summarize(path: Path) -> Summary:
    totals = Totals()
    failures: list[str] = []
    incomplete = None
    try:
        for suite in read_suites(path):
            totals += suite.totals
            incomplete = suite.marks.get(INCOMPLETE, incomplete)
            failures += (
                f"{' '.join(suite.title(index).split())}: {outcome.headline}"
                for index, outcome in suite.outcomes.items()
                if outcome.went_wrong
            )
            del failures[SHOWN_FAILURES:]
    except UnreadableError as error:
        return Summary(unreadable=str(error))
    return Summary(**asdict(totals), failures=tuple(failures), incomplete=incomplete)


def titles_by_status(paths: Iterable[Path]) -> dict[str, set[str]]:
    """Of the cases in those files that can be read."""
    titles: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        with contextlib.suppress(UnreadableError):
            for suite in read_suites(path):
                for index in range(len(suite.names)):
                    outcome = suite.outcomes.get(index)
                    titles[outcome.status if outcome else "passed"].add(suite.title(index))
    return titles


def write_cases(path: Path, suite_name: str, cases: Iterable[Case]) -> None:
    suite = settle(suite_element(suite_name, cases))  # which fills in the header
    path.write_bytes(etree.tostring(suite.element, encoding="utf-8", xml_declaration=True))
