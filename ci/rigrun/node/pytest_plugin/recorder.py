"""Writes each test's start and result as they come, and leaves a process whose device context is poisoned."""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import sys
import time
from typing import Any, Generator, Iterator

import pytest

from . import poison
from .guard import DUMP_STACKS, Earlier, flush_output
from .records import BAD, LONGEST_TEXT, POISONED, Result, Settings, stacks_file
from .workers import Losses


class Recorder:
    def __init__(self, session: str, settings: Settings, earlier: Earlier) -> None:
        self.earlier = earlier
        self.names: dict[int, str] = {}  # by the id() of an item
        self._session = session
        self._settings = settings
        self._file = -1
        self._losses: Losses | None = None  # in a worker of xdist
        self._reports: list[Any] = []
        self._unwritten = ""
        self._is_poisoned = self._is_leaving = False

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        path, flags = f"{self._session}/{os.getpid()}.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self._file = os.open(path, flags, 0o666)
        if self.earlier.captures or hasattr(session.config, "workerinput"):  # a guard will read them
            stacks = os.open(stacks_file(path), flags, 0o666)
            faulthandler.enable(stacks)
            faulthandler.register(DUMP_STACKS, stacks)
        if hasattr(session.config, "workerinput"):
            self._losses = Losses(self._session, self.names)
            session.config.pluginmanager.register(self._losses)
        # What a test prints before it crashes must outlive it. pytest has no public way to its files.
        manager: Any = session.config.pluginmanager.getplugin("capturemanager")
        for stream, file in self.earlier.captures.items():
            with contextlib.suppress(AttributeError, OSError):
                os.dup2(file.fileno(), getattr(manager._global_capturing, stream).tmpfile.fileno(), inheritable=False)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """The file of `--junitxml` is written anew by each process, and must not lose the tests of those before."""
        for writer in (it for it in session.config.pluginmanager.get_plugins() if type(it).__name__ == "LogXML"):
            for test, result in self.earlier.results.items():
                for report in _reports_of(test, result):
                    writer.pytest_runtest_logreport(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> Generator[None, Any]:
        if self._losses and self._losses.has_run(item):
            yield
            return
        _write(self._file, f"{self._unwritten}{_quote(self.names.get(id(item)) or item.nodeid)}\n".encode())
        self._reports, self._unwritten = [], ""
        began = _clock()
        outcome = yield
        seconds = _clock() - began
        if len(self._reports) == 1 and self._reports[0].outcome == "passed" and not outcome.excinfo:
            self._unwritten = f'["passed",{seconds:.4f}]\n'
            if self._losses or not nextitem:  # otherwise the next test starts at once, and one write serves both
                self._flush()
            return
        stop = outcome.excinfo and Result("errored", 0, f"pytest stopped during this test: {outcome.excinfo[1]!r}")
        in_teardown = not self._is_poisoned and any(it.failed and it.when == "teardown" for it in self._reports)
        result = (stop or _result_of(self._reports))._replace(seconds=seconds, in_teardown=in_teardown)
        _write(self._file, f"{_encode(result)}\n".encode())
        if result.status in BAD and self._settings.fail_fast and not self._settings.is_quarantined(item.nodeid):
            item.session.shouldfail = "--fail-fast"
        elif not stop and (self._is_poisoned or (result.status in BAD and poison.is_shown_in(result.output))):
            self._leave(item.session)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_telling = report.outcome != "passed" or (report.when == "call" and not hasattr(report, "context"))
        if is_telling and self._file >= 0:
            self._reports.append(report)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self) -> None:
        """A kernel's fault shows only at a later call, which would be another test's."""
        __tracebackhide__ = True
        try:
            if "torch" in sys.modules:
                poison.synchronize()
        except RuntimeError:
            self._is_poisoned = True
            raise

    def _flush(self) -> None:
        if self._unwritten:
            _write(self._file, self._unwritten.encode())
            self._unwritten = ""

    def _leave(self, session: pytest.Session) -> None:
        if self._losses:
            os._exit(1)  # xdist replaces its worker
        if self.earlier.captures:
            _write(self._file, POISONED)
            self._is_leaving = True
            session.items.clear()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._flush()
        if self.earlier.failures and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def close(self) -> None:
        if self._is_leaving:  # a script that called pytest.main goes on in the last process only
            flush_output()
            os._exit(1)


# Tests patch these.
_write, _encode, _clock = os.write, json.JSONEncoder().encode, time.perf_counter
_quote = json.encoder.encode_basestring_ascii


def _result_of(reports: list[Any]) -> Result:
    """From all but the passes of set-up, tear-down and subtests."""
    own = [report for report in reports if not hasattr(report, "context")]
    if failed := [report for report in reports if report.failed]:
        return _failure("failed" if failed[0].when == "call" else "errored", failed)
    if skipped := [report for report in own if report.skipped]:
        return Result("skipped", 0, skip_reason(skipped[0]))
    if not any(report.passed for report in own):
        return Result("errored", 0, "pytest reported no result for it")
    reruns = [report for report in own if not report.passed]  # by pytest-rerunfailures
    return _failure("flaky", reruns) if reruns else Result("passed")


def _failure(status: str, reports: list[Any]) -> Result:
    first = reports[0]
    message = getattr(getattr(first.longrepr, "reprcrash", None), "message", None) or first.longreprtext
    printed = [f"--- {title} ---\n{text[-LONGEST_TEXT:]}" for title, text in reports[-1].sections]
    output = "\n".join([*printed, *(report.longreprtext[-LONGEST_TEXT:] for report in reports)])
    phase = "" if first.when == "call" else f"failed on {first.when}: "
    return Result(status, 0, phase + message[:LONGEST_TEXT], output)


def _reports_of(test: str, result: Result) -> Iterator[pytest.TestReport]:
    place = (test.partition("::")[0], 0, test)
    if result.status in BAD:
        yield pytest.TestReport(test, place, {}, "failed", f"{result.message}\n{result.output}", "call")
    elif result.status == "skipped":
        yield pytest.TestReport(test, place, {}, "skipped", (place[0], 0, result.message), "call")
    else:
        yield pytest.TestReport(test, place, {}, "passed", None, "call")
    yield pytest.TestReport(test, place, {}, "passed", None, "teardown", duration=result.seconds)


def skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}"
    return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
