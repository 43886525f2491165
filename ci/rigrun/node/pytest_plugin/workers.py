"""Beside xdist. Its workers record their own tests, and it replaces those that die."""

from __future__ import annotations

import os
from typing import Any, Mapping

import pytest

from .records import read_results

SESSION_VARIABLE = "RIGRUN_PYTEST_SESSION"  # set for workers only


class Controller:
    def __init__(self, session: str, variables: Mapping[str, str]) -> None:
        self._session = session
        self._variables = variables

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        os.environ.update({**self._variables, SESSION_VARIABLE: self._session})

    def pytest_unconfigure(self) -> None:
        os.environ.pop(SESSION_VARIABLE, None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        if error:
            with open(f"{self._session}/losses", "a") as file:
                file.write("\n")

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, sched: Any) -> None:
        """xdist gives up after a few lost workers. One that a test took with it must not count."""
        if sched.config.option.maxworkerrestart is None:
            controller = sched.config.pluginmanager.getplugin("dsession")
            controller._max_worker_restart = controller._max_worker_restart and controller._max_worker_restart + 1


class Losses:
    """In a worker. With `--dist loadfile` and its like, xdist hands the test that killed one worker to the next."""

    def __init__(self, session: str, names: Mapping[int, str]) -> None:
        self._session = session
        self._names = names
        self._file = os.open(f"{session}/losses", os.O_RDONLY | os.O_CREAT, 0o666)
        self._started: set[str] = set()

    def has_run(self, item: pytest.Item) -> bool:
        if os.read(self._file, 4096):
            self._started = {test for test, _ in read_results(self._session)}
        return self._names.get(id(item)) in self._started

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if self._names.get(id(item)) not in self._started:
            return None
        item.session._setupstate.teardown_exact(nextitem)  # the test before kept the fixtures that it shares with this
        return True
