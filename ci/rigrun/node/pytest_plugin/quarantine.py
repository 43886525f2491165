"""A quarantined failure is reported as any other, but neither stops pytest nor makes it exit with an error.

So a script that calls pytest goes on to its end, and an error in its exit status has some other cause.
"""

from __future__ import annotations

import os
from typing import Generator

import pytest

from .records import VARIABLE, Settings, read_settings


def pytest_configure(config: pytest.Config) -> None:
    """In a job without `pytest`, this module is the whole plug-in. Only a JUnit file can then report the failure."""
    if VARIABLE in os.environ and getattr(config.option, "xmlpath", None):
        config.pluginmanager.register(Quarantine(read_settings(os.environ[VARIABLE])))


class Quarantine:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if report.failed and self._settings.is_quarantined(report.nodeid):
            before, is_lost = self._session.testsfailed, str(report.when) == "???"  # with its worker
            self._session.testsfailed -= 1  # pytest is about to count it, and to compare that with `--maxfail`
            yield
            self._session.testsfailed = before
            if xdist := self._session.config.pluginmanager.getplugin("dsession"):
                xdist.countfailures -= not is_lost  # which it counts next
        else:
            yield
