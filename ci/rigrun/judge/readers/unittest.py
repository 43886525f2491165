"""The console output of any number of unittest runs, as test cases.

A run names its passing tests only under `-v`. Without it they are counted from its summary, and get numbers for names.
"""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct

from rigrun.judge.junit.write import Case, xml_text
from rigrun.judge.readers import Output, Reading
from rigrun.node.evidence.logs import REACH, shown
from rigrun.results import Problem, Reason, Status

MOST_TESTS = 2_000_000
_TRACEBACK_LINES = 60

# What tests print is mixed in, so a name may follow anything. A result always ends its line.
_START = re.compile(r"((?:test|runTest)[^\s(]{0,500}) \(([\w.]+)\)(?: \.\.\. |$)")
_RESULT = re.compile(r"""(?:(ok|FAIL|ERROR|expected failure|unexpected success)|skipped (['"].*['"]))$""")
_RESULT_ENDS = ("ok", "FAIL", "ERROR", "failure", "success", "'", '"')  # far quicker to rule a line out by
_HEADER = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)")
_RAN = re.compile(r"Ran (\d{1,15}) tests? in [\d.]+s$")
_SUMMARY = re.compile(r"(OK|FAILED|NO TESTS RAN)(?: \(([a-z =\d,]+)\))?$")
_DOTS = re.compile(r"[.EFsxu]*\.[.EFsxu]*")
_FIXTURES = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")
_RULES = ("=" * 70, "-" * 70)
_STATUS: dict[str, Status] = {"ok": "passed", "expected failure": "skipped", "error": "errored"}


class Options(Struct, frozen=True):
    end: str = ""  # a line that is printed only once the script has run all its tests


@dataclass
class _Test:
    name: str
    classname: str
    status: Status | None = None  # until it ends
    message: str = ""
    traceback: deque[str] = field(default_factory=partial(deque, maxlen=_TRACEBACK_LINES))

    def case(self) -> Case:
        if not self.status:
            return Case(self.name, self.classname, "errored", "it began, but never ended")
        raised = (line for line in self.traceback if line.strip() and not line.startswith((" ", "Traceback")))
        message = shown(next(raised, self.message))
        return Case(self.name, self.classname, self.status, message, "\n".join(self.traceback).strip())


class _Transcript:
    def __init__(self) -> None:
        self.tests: list[_Test] = []
        self.counted: Counter[str] = Counter()  # what the summaries say
        self.is_in_run = False
        self._latest: dict[tuple[str, str], _Test] = {}
        self._running: list[_Test] = []  # several, when a test starts a run of its own
        self._explained: _Test | None = None  # whose traceback is being printed
        self._awaits_summary = False
        self._previous = ""

    def take(self, line: str) -> None:
        if self._previous == _RULES[0] and (header := _HEADER.match(line)):
            self._take_failure(*header.groups())
        elif "Ran " in line and (ran := _RAN.search(line)):
            self.counted["ran"] += int(ran[1])
            self._explained, self._awaits_summary, self.is_in_run = None, True, True
        elif self._awaits_summary and (summary := _SUMMARY.search(line)):
            self._take_summary(summary[1], summary[2] or "")
        elif self._explained:
            self._explained.traceback.extend([] if line in _RULES else [line])
        else:
            self._take_progress(line)
        if not line.startswith("UNEXPECTED SUCCESS: "):  # several of those share one rule
            self._previous = line

    def _take_progress(self, line: str) -> None:
        if "est" in line:
            self._running += (self._begin(*start) for start in _START.findall(line))
        if self._running and line.endswith(_RESULT_ENDS) and (result := _RESULT.search(line)):
            test, word = self._running.pop(), result[1] or ""
            test.status = _STATUS.get(word.lower(), "failed") if word else "skipped"
            test.message = "" if word == "ok" else word or result[2][1:-1]

    def _begin(self, name: str, place: str) -> _Test:
        self.is_in_run = True
        self._latest[name, place] = test = _Test(name, place.removesuffix(f".{name}"))
        self.tests.append(test)
        return test

    def _take_failure(self, word: str, name: str, place: str) -> None:
        test = self._explained = self._latest.get((name, place)) or self._begin(name, place)
        test.status, test.message = _STATUS.get(word.lower(), "failed"), word.lower()

    def _take_summary(self, word: str, counts: str) -> None:
        self._awaits_summary = self.is_in_run = False
        self.counted["failed runs"] += word == "FAILED"
        self.counted["skipped"] += sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d{1,15})", counts)))

    def unnamed(self) -> list[Case]:
        """The tests that only a summary tells of."""
        named = Counter(test.status for test in self.tests if test.name not in _FIXTURES)
        count = self.counted["ran"] - named.total()
        statuses: list[Status] = ["skipped"] * min(count, self.counted["skipped"] - named["skipped"])
        if self.counted["failed runs"] and not any(test.status in ("failed", "errored") for test in self.tests):
            statuses.append("failed")
        statuses += ["passed"] * (count - len(statuses))
        return [Case(f"test {number}", "unnamed", status) for number, status in enumerate(statuses, 1)]


def read(output: Output, options: Options) -> Reading:
    transcript, has_ended = _Transcript(), not options.end
    with output.log.open(encoding="utf-8", errors="replace") as log:
        for raw in iter(partial(log.readline, REACH), ""):
            line = xml_text(raw.rstrip("\n"))
            transcript.take(line)
            has_ended = has_ended or line.endswith(options.end)
            # Without -v, a run that ends midway leaves its dots, and no end of line.
            is_unended = not raw.endswith("\n") or (options.end and line.endswith(options.end))
            transcript.is_in_run |= bool(is_unended and _DOTS.fullmatch(line.removesuffix(options.end)))
    if transcript.counted["ran"] > MOST_TESTS:
        return Reading(
            problem=Problem(Reason.NO_RESULTS, f"its log claims more than the limit of {MOST_TESTS:,} tests")
        )
    cases = (*(test.case() for test in transcript.tests), *transcript.unnamed())
    return Reading(cases=cases, problem=_problem(transcript, len(cases), has_ended))


def _problem(transcript: _Transcript, count: int, has_ended: bool) -> Problem | None:
    if not count:
        return Problem(Reason.NO_RESULTS, "its log shows no test of unittest")
    if unfinished := next((test for test in transcript.tests if not test.status), None):
        return Problem(
            Reason.INCOMPLETE, shown(f"unittest stopped during {unfinished.name}, so later tests did not run")
        )
    if transcript.is_in_run:
        return Problem(Reason.INCOMPLETE, "unittest stopped before its summary, so later tests did not run")
    if not has_ended:
        return Problem(
            Reason.INCOMPLETE, f"the script stopped early, after {count} tests, so any later ones did not run"
        )
    return None
