"""What one <testcase> says. It is rewritten to say so with one result child, which every other tool reads alike."""

import re
from itertools import chain

from lxml import etree
from msgspec import Struct

from .write import RESULT_TAGS, Element

# Marks in the JUnit that rigrun writes, so that reading it again loses nothing.
MERGED = "rigrun"  # the root's name
OWN = "rigrun."  # before a property's name, and before the type of a failure that is not a test's
SUITE, HARDWARE, JOB, REHEARSAL = (OWN + name for name in ("suite", "hardware", "job", "rehearsal"))
INCOMPLETE = OWN + "incomplete"

TEARDOWN = "teardown"  # the type of a failure there
MAX_SECONDS = 1e9

_STATUS_ATTRIBUTE = {
    **dict.fromkeys(["disabled", "notrun", "skip", "skipped", "ignored", "pending"], "skipped"),
    **dict.fromkeys(["fail", "failed", "failure"], "failure"),
    **dict.fromkeys(["error", "errored"], "error"),
}
_STATUS_OF_TAG = {tag: status for status, tag in RESULT_TAGS.items()}
_CTEST_COULD_NOT_RUN = (
    "Unable to find executable",
    "Fixture dependency failed",
    "Required Files Missing",
    "Missing Configuration",
    "Failed to start",
    "Failed to change working directory",
    "Insufficient resources",
    "Invalid resource spec file",
)
# Each stands for tests that were never built or loaded (ctest, pytest, go, jest, unittest), however many those are.
_NEVER_RAN = {
    "Unable to find executable",
    "collection failure",
    "[build failed]",
    "[setup failed]",
    "Test suite failed to run",
    "unittest.loader._FailedTest",
}
_PYTEST_TEARDOWN = 'failed on teardown with "'
_LOST_WORKER = re.compile(r"""(?:failed on \w+ with ")?worker '\w+' crashed while running """)
_CATCH2_SIGNAL = re.compile(r"^SIG[A-Z]+ - .* signal$", re.MULTILINE)
_CATCH2_MAY_FAIL = "TEST_CASE tagged with !mayfail"
_TRACEBACK, _FRAME = "Traceback (most recent call last):", 'File "'
_PYTEST_EXCEPTION = re.compile(r"\nE  (.*)(?:\nE(?: .*)?$)*", re.MULTILINE)
_UNINDENTED = re.compile(r"\n(\S.*)")
_SAYS_NOTHING = {"", "failed", "failure", "error", "test failure", "collection failure", "build error"}


class Outcome(Struct, frozen=True, gc=False):
    """Anything other than a plain pass."""

    status: str  # failed, errored, skipped or flaky
    kind: str
    message: str
    text: str
    excusable: bool = True  # by a minimum rate: a test ran and failed

    @property
    def went_wrong(self) -> bool:
        return self.status in ("failed", "errored")

    @property
    def is_its_own(self) -> bool:
        """Whether the test itself ran and failed. A teardown may be that of a fixture which others share."""
        in_teardown = self.kind == TEARDOWN or _PYTEST_TEARDOWN in self.message or _PYTEST_TEARDOWN in self.text
        return self.went_wrong and self.excusable and not in_teardown

    @property
    def headline(self) -> str:
        """The cause in one line, without the stack that led to it."""
        text = self.message.strip()
        if text.lower() in _SAYS_NOTHING or (text.startswith((_TRACEBACK, _FRAME)) and not _exception_in(text)):
            text = self.text.strip() or text
        text = _exception_in(text) or text
        text = re.split(r"\n\s+at |\n +\+ +where |\n\nAlso |\n  \n", text[:300], maxsplit=1)[0]
        return " ".join(text.split()) or self.kind or "no message"


def _exception_in(text: str) -> str:
    """The first line of the last exception, if the text is a traceback of pytest's or Python's."""
    if "\nE  " in text:
        return str(_PYTEST_EXCEPTION.findall(text)[-1])
    _, traceback, stack = text.rpartition(_TRACEBACK)
    found = _UNINDENTED.search(stack) if traceback or text.startswith(_FRAME) else None
    return found[1] if found else ""


def decide(case: Element) -> Outcome | None:
    children: dict[str, list[Element]] = {}
    for child in case:
        children.setdefault(child.tag, []).append(child)
    for attempt in children.get("rerun", ()):  # PyTorch's word for a failed attempt that was not the last
        attempt.tag = "rerunFailure" if "failure" in children or "error" in children else "flakyFailure"
        children.setdefault(attempt.tag, []).append(attempt)
    results = [result for tag in _STATUS_OF_TAG if tag in children for result in children[tag]]
    if not results:
        flaky = children.get("flakyFailure") or children.get("flakyError")
        if implied := _implied_result(
            case, reran=not flaky and ("rerunFailure" in children or "rerunError" in children)
        ):
            results = [etree.SubElement(case, implied, message=case.get("status", "failed on every attempt"))]
        elif flaky:
            return Outcome("flaky", flaky[0].get("type", ""), flaky[0].get("message", ""), _text(flaky[0]))
        else:
            return None
    result = _only_result(case, results)
    kind, message = result.get("type", ""), result.get("message", "")
    if result.tag == "skipped":
        if not (case.get("status") == "notrun" and message.startswith(_CTEST_COULD_NOT_RUN)):
            return Outcome("skipped", kind, message, _text(result))
        result.tag = "failure"
    text = _text(result) or _output(case)
    excusable = not kind.startswith(OWN) and _NEVER_RAN.isdisjoint((message, case.get("name"), case.get("classname")))
    return Outcome(_STATUS_OF_TAG[result.tag], kind, message, text, excusable)


def why_cut_short(outcome: Outcome) -> str | None:
    """If the outcome shows that its test program ended before its last test."""
    if outcome.status == "skipped":
        return "lit stopped before its last test" if outcome.message == "User interrupt" else None
    if _LOST_WORKER.match(outcome.message or outcome.text):
        return "pytest lost an xdist worker"
    if outcome.message == "internal error" and "Traceback" in outcome.text:
        return "pytest stopped at an internal error"
    if outcome.status == "errored" and _CATCH2_SIGNAL.search(outcome.text):
        return "a signal ended the test program"
    return None


def _implied_result(case: Element, *, reran: bool) -> str | None:
    return "failure" if reran else _STATUS_ATTRIBUTE.get(case.get("status", "").lower())


def _only_result(case: Element, results: list[Element]) -> Element:
    """The worst result, holding the text of the others."""
    if len(results) == 1:
        return results[0]
    has_crashed = results[0].tag == "error" and _CATCH2_SIGNAL.search(_text(results[0]))
    worst = results[0] if has_crashed else next(filter(_allows_failure, results), results[0])
    texts = [_text(worst)]
    for other in results:
        if other is not worst:
            texts.append(f"Also {_STATUS_OF_TAG[other.tag]}: {other.get('message', '')}\n{_text(other)}")
            case.remove(other)
    del worst[:]
    worst.text = "\n\n".join(texts).strip()
    return worst


def _allows_failure(result: Element) -> bool:
    """As a "todo" test of node's does, and Catch2's [!mayfail] and [!shouldfail]."""
    return result.tag == "skipped" and (result.get("type") == "todo" or result.get("message") == _CATCH2_MAY_FAIL)


def _output(case: Element) -> str:
    """Bazel gives each test a suite of its own, and puts the output there."""
    suite = case.getparent()
    others = chain(case.itersiblings("testcase"), case.itersiblings("testcase", preceding=True))
    holders = [case, suite] if suite is not None and next(others, None) is None else [case]
    return "\n".join(_text(output) for holder in holders for output in holder.iterchildren("system-out", "system-err"))


def _text(element: Element) -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""  # type: ignore[arg-type]


def seconds_in(text: str) -> float:
    """Reads 0,254 and 1.234,5 and 2,503.1 and 1.5s. A time that makes no sense is 0, and never costs the case."""
    text = re.sub(r"[\s']|s$", "", text)
    decimal_comma = text.count(",") == 1 and text.rfind(",") > text.rfind(".")
    try:
        seconds = float(text.replace(".", "").replace(",", ".") if decimal_comma else text.replace(",", ""))
    except ValueError:
        return 0.0
    return seconds if 0 <= seconds < MAX_SECONDS else 0.0
