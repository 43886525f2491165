"""A quarantined failure is reported as any other, but neither stops pytest nor makes it exit with an error.

So a script that calls pytest goes on to its end, and an error in its exit status has some other cause.
"""

from __future__ import annotations

import os
from fnmatch import fnmatch
from typing import Generator

import pytest

from .records import VARIABLE, Settings, own_junit, read_settings


def pytest_configure(config: pytest.Config) -> None:
    """In a job without `pytest`, this module is the whole plug-in. It acts if the job's JUnit will show the failure."""
    if VARIABLE in os.environ and (path := own_junit(config)):
        settings = read_settings(os.environ[VARIABLE])
        patterns = [form for it in settings.only_for_junit for form in (it, it.replace("**/", ""))]
        if not path.startswith("../") and any(fnmatch(path, pattern) for pattern in patterns):
            config.pluginmanager.register(Quarantine(settings))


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
