"""A quarantined failure is reported as any other, but neither stops pytest nor makes it exit with an error.

So a script that calls pytest goes on to its end, and an error in its exit status has some other cause.
"""

from __future__ import annotations

from typing import Generator

import pytest

from .records import Settings


class Quarantine:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if report.failed and self._settings.is_quarantined(report.nodeid):
            before = self._session.testsfailed
            self._session.testsfailed -= 1  # pytest is about to count it, and to compare that with `--maxfail`
            yield
            self._session.testsfailed = before
        else:
            yield
