"""What the report keeps of the cases: counts, causes of failure, and the slowest. It stays small for any input."""

import heapq
import re
from zlib import crc32

from rigrun.judge.junit.outcomes import OWN, Outcome
from rigrun.judge.junit.read import Suite, Totals

from .model import FailureGroup, FileProblem, Place, Test
from .quarantine import Cover, QuarantineTally

MAX_GROUPS = 1000  # further causes share one group
OTHER_CAUSES = "other"
TESTS_PER_GROUP = 20
FLAKY_TESTS = 200
FAILED_TESTS = 10_000  # that history learns by name
SLOWEST_TESTS = 20
_HEAD_LINES, _TAIL_LINES, _LINE_LENGTH = 8, 22, 400
_PATH = r"(?<![\w.~-])[\w.~-]*/[\w.~/-]+"
_HEXADECIMAL = r"\b0x[\da-fA-F]+|\b(?=[a-f-]*\d)[\da-f-]{7,}\b"  # addresses, hashes and UUIDs
_NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?"


class Tally:
    def __init__(self) -> None:
        self.cells: dict[tuple[str, str], Totals] = {}  # by suite and hardware
        self.groups: dict[str, FailureGroup] = {}
        self.flaky: list[Test] = []
        self.failed: list[Test] = []
        self.slowest: list[Test] = []
        self.inexcusable: list[Test] = []  # the first few that went wrong, yet are not a test that ran and failed
        self.unreadable: list[FileProblem] = []
        self.incomplete: list[FileProblem] = []
        self.quarantine = QuarantineTally()
        self.seconds = 0.0
        self.rehearsal = False

    @property
    def totals(self) -> Totals:
        return sum(self.cells.values(), Totals())

    def add(self, suite: Suite, place: Place, cover: Cover) -> list[tuple[int, str, str, str, list[str]]]:
        """Returns the index, status, message, group and lines of each case that is not a plain pass."""
        if suite.names:
            self._count((place.suite, place.hardware), suite.totals)
            self.seconds += sum(suite.seconds)
            self._keep_slowest(suite, place)
        noted, covered = [], self.quarantine.add(suite, place, cover)
        for index, outcome in suite.outcomes.items():
            headline, group = outcome.headline, ""
            lines = _deciding_lines(outcome.text) if outcome.went_wrong else []
            if outcome.status != "skipped":
                test = Test(suite.title(index), place, suite.seconds[index], headline)
                if outcome.went_wrong and len(self.failed) < FAILED_TESTS:
                    self.failed.append(test)
                if index in covered:
                    headline = f"quarantined: {headline}"
                elif outcome.went_wrong:
                    group = self._add_failure(test, suite.names[index], outcome, lines)
                elif len(self.flaky) < FLAKY_TESTS:
                    self.flaky.append(test)
            noted.append((index, outcome.status, headline, group, lines))
        return noted

    def absorb(self, other: "Tally") -> None:
        for cell, totals in other.cells.items():
            self._count(cell, totals)
        for group in other.groups.values():
            self._add_group(group)
        self.flaky += other.flaky[: FLAKY_TESTS - len(self.flaky)]
        self.failed += other.failed[: FAILED_TESTS - len(self.failed)]
        self.inexcusable += other.inexcusable[: TESTS_PER_GROUP - len(self.inexcusable)]
        self.slowest = sorted(self.slowest + other.slowest, key=lambda test: -test.seconds)[:SLOWEST_TESTS]
        self.unreadable += other.unreadable
        self.incomplete += other.incomplete
        self.quarantine.absorb(other.quarantine)
        self.seconds += other.seconds
        self.rehearsal |= other.rehearsal

    def _count(self, cell: tuple[str, str], totals: Totals) -> None:
        self.cells[cell] = self.cells[cell] + totals if cell in self.cells else totals

    def _keep_slowest(self, suite: Suite, place: Place) -> None:
        to_beat = self.slowest[-1].seconds if len(self.slowest) == SLOWEST_TESTS else 0
        if max(suite.seconds) > to_beat:
            indices = heapq.nlargest(SLOWEST_TESTS, range(len(suite.seconds)), key=suite.seconds.__getitem__)
            slow = [Test(suite.title(i), place, suite.seconds[i]) for i in indices if suite.seconds[i] > to_beat]
            self.slowest = sorted(self.slowest + slow, key=lambda test: -test.seconds)[:SLOWEST_TESTS]

    def _add_failure(self, test: Test, own_name: str, outcome: Outcome, lines: list[str]) -> str:
        if not outcome.excusable and len(self.inexcusable) < TESTS_PER_GROUP:
            self.inexcusable.append(test)
        kind = outcome.kind.removeprefix(OWN)
        key = f"{crc32(_cause(outcome, test.message, own_name).encode()):08x}"
        return self._add_group(FailureGroup(key, kind, test.message, lines, 1, [test]))

    def _add_group(self, new: FailureGroup) -> str:
        if new.id not in self.groups and len(self.groups) >= MAX_GROUPS:
            new = FailureGroup(OTHER_CAUSES, "", "Other causes", [], new.count, new.tests)
        group = self.groups.setdefault(new.id, new)
        if group is not new:
            group.count += new.count
            group.tests += new.tests[: TESTS_PER_GROUP - len(group.tests)]
        return group.id


def _cause(outcome: Outcome, headline: str, own_name: str) -> str:
    """The message without what differs between two victims of one fault."""
    if outcome.kind == OWN + "exit":  # an exit status alone does not tell two faults apart
        headline += outcome.text.rstrip().rpartition("\n")[2][:_LINE_LENGTH]
    if len(own_name) > 3:
        headline = headline.replace(own_name, "#")
    return f"{outcome.kind}:{re.sub(f'{_PATH}|{_HEXADECIMAL}|{_NUMBER}', '#', headline)}"


def _deciding_lines(text: str) -> list[str]:
    """Both ends of a long text: Java puts the cause first, and Python last."""
    text = text.strip("\r\n").rstrip()
    reach = _TAIL_LINES * _LINE_LENGTH
    lines = (text if len(text) <= 2 * reach else f"{text[:reach]}\n...\n{text[-reach:]}").splitlines()
    if len(lines) > _HEAD_LINES + _TAIL_LINES:
        lines[_HEAD_LINES:-_TAIL_LINES] = ["..."]
    return [line[:_LINE_LENGTH] for line in lines]
