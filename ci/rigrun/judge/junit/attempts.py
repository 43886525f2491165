"""Producers that write one test as several <testcase> elements. Anywhere else, equal names are distinct tests.

pytest writes each failed attempt before a rerun as if it had passed, and a failed test's teardown error as a second
case. ReFrame writes each round of retries as a suite.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from lxml import etree

from .outcomes import INCOMPLETE, MERGED, seconds_in
from .parse import Piece
from .write import Element, add_properties

_BINS = 64
_COUNT = etree.XPath("count(testcase)")
_UNFINISHED = etree.XPath("testcase[not(@name)][not(*)]")


def producer(piece: Piece) -> str | None:
    if piece.root_name == MERGED:
        return None
    if piece.element.get("package") == "reframe":
        return "reframe"
    return "pytest" if piece.root_name == "pytest tests" or piece.element.get("name") == "pytest" else None


class Attempts:
    """Learns from a first reading which tests repeat, and folds them during a second."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        seen: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))  # in bins: 8 bytes a test, not 80
        self._sizes: Counter[str] = Counter()
        self._earlier: dict[int, list[Element]] = {}
        rounds: dict[str, dict[str, str]] = {}
        for piece in filter(producer, pieces):
            size = int(_COUNT(piece.element))  # type: ignore[arg-type]
            self._sizes[piece.suite_id] += size
            if _may_repeat(piece, size):
                for key in _keys(piece):
                    seen[key % _BINS].append(key)
            if producer(piece) == "reframe":
                rounds[piece.suite_id] = {name: piece.element.get(name, "") for name in ("id", "tests", "failures")}
        self._retries = _are_retries(list(rounds.values()))
        self._repeats = {
            key: times
            for keys in seen.values()
            if len(set(keys)) < len(keys)
            for key, times in Counter(keys).items()
            if times > 1
        }

    def fold(self, piece: Piece) -> None:
        suite, made_by = piece.element, producer(piece)
        if made_by == "reframe" and self._retries:
            for earlier, last in self._repeated(piece):
                _fold_retries(earlier, last)
        elif made_by == "pytest":
            # pytest's header leaves reruns out. If it counts every element, a test really ran twice (--dist each).
            reran = suite.get("tests") != str(self._sizes[piece.suite_id])
            for earlier, last in self._repeated(piece):
                _fold_pytest(earlier, last, reran=reran)
            _credit_subtests(suite, self._sizes[piece.suite_id])
            for unfinished in _UNFINISHED(suite):  # type: ignore[union-attr]
                suite.remove(unfinished)  # type: ignore[arg-type]
                add_properties(suite, {INCOMPLETE: "pytest was interrupted during a test"})

    def _repeated(self, piece: Piece) -> Iterator[tuple[list[Element], Element]]:
        """Takes a test's earlier elements out, and yields them when its last one comes."""
        if not self._repeats:
            return
        for key, case in zip(_keys(piece), piece.element.findall("testcase"), strict=True):
            if key in self._repeats and case.get("name"):
                earlier = self._earlier.setdefault(key, [])
                if len(earlier) + 1 < self._repeats[key]:
                    earlier.append(case)
                    piece.element.remove(case)
                else:
                    yield self._earlier.pop(key), case


def _may_repeat(piece: Piece, size: int) -> bool:
    """pytest's header shows a rerun, which it does not count, and an error in a teardown."""
    is_plain = (piece.element.get("tests"), piece.element.get("errors", "0")) == (str(size), "0")
    return not (is_plain and piece.is_whole and producer(piece) == "pytest")


def _are_retries(rounds: list[dict[str, str]]) -> bool:
    """A later pass excuses nothing in another session, or under --reruns, which repeats passed tests too."""
    if not rounds or sum(header["id"] == "0" for header in rounds) > 1:
        return False
    return rounds[0]["tests"] == rounds[0]["failures"] or rounds[0]["tests"] != rounds[-1]["tests"]


def _credit_subtests(suite: Element, size: int) -> None:
    """pytest writes a test that skips one subtest as skipped. Only its header counts the subtests that passed.

    It does not say whose they are, so this acts only if every case is a skip, and takes the slowest.
    """
    tests, skips = suite.get("tests", ""), suite.get("skipped", "")
    if not (tests.isdecimal() and skips.isdecimal() and size <= int(skips) < int(tests) - size):
        return  # a test that skipped all its subtests counts as one pass there too
    cases = suite.findall("testcase")
    if cases and len(cases) == size and all(case.find("skipped") is not None and not _results(case) for case in cases):
        slowest = max(cases, key=lambda case: seconds_in(case.get("time", "")))
        etree.strip_elements(slowest, "skipped")


def _keys(piece: Piece) -> list[int]:
    scope = piece.suite_id if producer(piece) == "pytest" else None
    return [hash((scope, case.get("classname"), case.get("name"))) for case in piece.element.iterchildren("testcase")]


def _results(case: Element) -> list[Element]:
    return list(case.iterchildren("failure", "error"))


def _fold_retries(earlier: list[Element], last: Element) -> None:
    tag = "rerunFailure" if _results(last) else "flakyFailure"
    for attempt in earlier:
        for result in _results(attempt):
            result.tag = tag
            last.append(result)


def _fold_pytest(earlier: list[Element], last: Element, *, reran: bool) -> None:
    teardown = any("teardown" in result.get("message", "") for result in last.iterchildren("error"))
    for attempt in earlier:
        if teardown and attempt.find("failure") is not None:
            last.extend(_results(attempt))
        elif reran and next(attempt.iterchildren("failure", "error", "skipped"), None) is None:
            tag = "rerunFailure" if _results(last) else "flakyFailure"
            etree.SubElement(last, tag, message="failed, and pytest ran it again", type="rerun")
        else:
            last.addprevious(attempt)  # a result of its own
